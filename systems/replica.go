package systems

import (
	"context"

	"github.com/sunder-harness/sunder/history"
)

// Replicated is a Conn to a system whose members all hold the same data. The
// harness writes a mark, and has each member digest its data as of that mark, so
// that a member which only lags is never taken for one that differs.
type Replicated interface {
	// Mark writes a value that was never written before, in order with all other writes.
	Mark(ctx context.Context, mark string) error
	// Digest fills in Point and Digest from the node's own copy. It fails if the
	// mark has not reached the node. Point holds whatever may rightly make
	// digests differ, such as how far the data is compacted.
	Digest(ctx context.Context, mark string) (history.Replica, error)
}
