package scylla

import (
	"context"
	"errors"
	"fmt"

	"github.com/gocql/gocql"
)

// serial is the consistency level of a read that goes through Paxos.
const serial = gocql.Consistency(gocql.Serial)

func (c *conn) Read(ctx context.Context, key string) (value string, err error) {
	err = c.cql.do(ctx, func(s *gocql.Session) error {
		return s.Query("SELECT value FROM sunder.registers WHERE name = ?", key).Consistency(serial).WithContext(ctx).Scan(&value)
	})
	if errors.Is(err, gocql.ErrNotFound) {
		return "", nil
	}
	return value, err
}

// Write has a condition that always holds, since a plain write would bypass Paxos.
func (c *conn) Write(ctx context.Context, key, value string) error {
	applied, _, err := c.update(ctx, "UPDATE sunder.registers SET value = ? WHERE name = ? IF blank = null", value, key)
	if err == nil && !applied {
		err = errors.New("a write was refused over a column that is never written")
	}
	return err
}

func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	// An absent key holds null.
	var expected *string
	if old != "" {
		expected = &old
	}
	applied, found, err := c.update(ctx, "UPDATE sunder.registers SET value = ? WHERE name = ? IF value = ?", value, key, expected)
	switch {
	case err != nil || applied:
		return old, err
	case found == old:
		return old, fmt.Errorf("the key held %q as expected, and the write was refused", old)
	}
	return found, nil
}

// update sends a conditional statement. Scylla answers with what the column in
// the condition held before.
func (c *conn) update(ctx context.Context, statement string, values ...any) (applied bool, found string, err error) {
	err = c.cql.do(ctx, func(s *gocql.Session) (err error) {
		applied, err = s.Query(statement, values...).WithContext(ctx).ScanCAS(&found)
		return err
	})
	return applied, found, err
}
