package custom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
	"github.com/sunder-harness/sunder/workloads"
)

// consistency returns the level that the file promises under the given settings.
func (d *description) consistency(settings map[string]string) (string, error) {
	if d.Append == nil {
		return "", nil
	}
	level, err := d.Append.Consistency.render(values{Set: settings})
	level = strings.TrimSpace(level)
	if err == nil {
		err = transactions.CheckLevel(level)
	}
	if err != nil {
		return "", d.source.ErrorAt("append.consistency", err)
	}
	return level, nil
}

func (c *conn) Transact(ctx context.Context, ops []workloads.ListOp) ([][]int64, error) {
	call := driver.Request{F: "txn"}
	for _, op := range ops {
		if op.Append {
			call.Txn = append(call.Txn, driver.MicroOp{"append", op.Key, op.Element})
		} else {
			call.Txn = append(call.Txn, driver.MicroOp{"r", op.Key, nil})
		}
	}
	a, err := c.ask(ctx, c.Append.Txn, call)
	if err != nil {
		return nil, err
	}
	reads, err := readsOf(a.text, ops)
	return reads, c.misread(c.Append.Txn.at, a, err)
}

// readsOf takes the lists out of a driver's answer, which repeats the transaction
// with its reads filled in.
func readsOf(answer string, ops []workloads.ListOp) (reads [][]int64, _ error) {
	var reply struct {
		Txn [][]json.RawMessage `json:"txn"`
	}
	if json.Unmarshal([]byte(answer), &reply) != nil || len(reply.Txn) != len(ops) {
		return nil, errors.New(`the answer needs a "txn" that repeats every operation of the request`)
	}
	for i, op := range ops {
		var key string
		got := reply.Txn[i]
		if len(got) != 3 || json.Unmarshal(got[1], &key) != nil || key != op.Key {
			return nil, fmt.Errorf(`operation %d of "txn" is not [f, %q, value]`, i+1, op.Key)
		}
		if op.Append {
			continue
		}
		// A null is what the request had. Taken for an empty list, it would look like lost data.
		var elements []*int64
		if json.Unmarshal(got[2], &elements) != nil || elements == nil {
			return nil, fmt.Errorf(`operation %d of "txn" must read a list of whole numbers, or [] if the key is absent`, i+1)
		}
		list := make([]int64, len(elements))
		for n, element := range elements {
			if element == nil {
				return nil, fmt.Errorf(`operation %d of "txn" has a null in its list`, i+1)
			}
			list[n] = *element
		}
		reads = append(reads, list)
	}
	return reads, nil
}
