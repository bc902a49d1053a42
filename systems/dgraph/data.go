package dgraph

import (
	"context"
	"fmt"
	"strconv"
)

// root is the node that holds the workloads' data, each register and each set as
// a predicate of its own. So no read depends on an index, and none needs a
// schema. The observer's first write makes a zero lease the UID.
const root = "0x1"

type valued struct{ Value string }

func (c *conn) read(ctx context.Context, key string) (string, txn, error) {
	rows, t, err := query[valued](ctx, c, fmt.Sprintf("{ q(func: uid(%s)) { value: register_%s } }", root, key))
	if len(rows) == 0 {
		return "", t, err
	}
	return rows[0].Value, t, err
}

func (c *conn) write(ctx context.Context, t txn, key, value string) error {
	_, err := c.commit(ctx, t, fmt.Sprintf("<%s> <register_%s> %q", root, key, value))
	return err
}

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	value, _, err := c.read(ctx, key)
	return value, err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	return c.write(ctx, txn{}, key, value)
}

// CompareAndSet reads and writes in one transaction, which Dgraph must abort if
// another wrote the key in between.
func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	found, t, err := c.read(ctx, key)
	if err != nil || found != old {
		return found, err
	}
	return old, c.write(ctx, t, key, value)
}

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	_, err := c.commit(ctx, txn{}, fmt.Sprintf("<%s> <set_%s> _:e", root, set), fmt.Sprintf(`_:e <element> "%d"`, element))
	return err
}

func (c *conn) Elements(ctx context.Context, set string) ([]int64, error) {
	type row struct{ Members []valued }
	rows, _, err := query[row](ctx, c, fmt.Sprintf("{ q(func: uid(%s)) { members: set_%s { value: element } } }", root, set))
	if len(rows) == 0 {
		return nil, err
	}
	elements := make([]int64, len(rows[0].Members))
	for i, m := range rows[0].Members {
		elements[i], err = strconv.ParseInt(m.Value, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("read the set %s: %w", set, err)
		}
	}
	return elements, nil
}
