package scylla

import (
	"context"

	"github.com/gocql/gocql"
)

// Add is a plain write at QUORUM, which is what most of Scylla's users send.
func (c *conn) Add(ctx context.Context, set string, element int64) error {
	return c.cql.do(ctx, func(s *gocql.Session) error {
		return s.Query("INSERT INTO sunder.elements (name, element) VALUES (?, ?)", set, element).WithContext(ctx).Exec()
	})
}

// Elements reads at QUORUM, and so meets every acknowledged Add on some replica.
func (c *conn) Elements(ctx context.Context, set string) (elements []int64, err error) {
	err = c.cql.do(ctx, func(s *gocql.Session) error {
		rows := s.Query("SELECT element FROM sunder.elements WHERE name = ?", set).WithContext(ctx).Iter()
		for element := int64(0); rows.Scan(&element); {
			elements = append(elements, element)
		}
		return rows.Close()
	})
	return elements, err
}
