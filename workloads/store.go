package workloads

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
)

// Store is a connection to a store that numbers its changes and keeps the old
// ones until they are compacted. It serves the watch and mixed workloads. Each
// call sends its request at most once.
type Store interface {
	// Apply carries out the parts at once and linearizably. Only the first may
	// be a Check.
	Apply(ctx context.Context, parts []history.Part) (Answer, error)
	// Compact discards what lies before the revision, on every member.
	Compact(ctx context.Context, revision int64) error
	// Defragment rewrites this member's files.
	Defragment(ctx context.Context) error
	// Watch delivers the edits of the keys with a prefix, from a revision or, for
	// 0, from now, until ctx ends. It also returns the member's present revision.
	Watch(ctx context.Context, prefix string, from int64) (Stream, int64, error)
}

// Answer is what a Store says to Apply.
type Answer struct {
	Revision int64
	// Parts are those of the request, with their results.
	Parts []history.Part
	// Refused means that the Check found another value, so nothing else was done.
	Refused bool
	Found   string
}

// Stream is an open watch. It never resumes by itself.
type Stream interface {
	// Next waits for the edits of one or more whole revisions.
	Next() ([]history.Edit, error)
}

// ProgressStream is a Stream that can tell how far it has got.
type ProgressStream interface {
	Stream
	// RequestProgress asks for a notification, for which Next returns no edits. The store may ignore it.
	RequestProgress()
	// Progress is the revision of the last notification that Next has met.
	Progress() int64
}

// SharedStream is a Stream that can carry several watches.
type SharedStream interface {
	Stream
	// AddWatch opens another watch of the same keys, whose edits Next reads and drops.
	AddWatch()
}

// CompactedError says that a request did nothing, or that a watch has ended,
// because a revision that it needs is gone.
type CompactedError struct {
	// Oldest is the first revision that is left, where the store tells it.
	Oldest int64
}

func (e *CompactedError) Error() string {
	return fmt.Sprint("the store is compacted up to revision ", e.Oldest)
}

// answered records a CompactedError as the answer that it is, and returns any other error.
func answered(op *history.Op, err error) error {
	if compacted := new(CompactedError); errors.As(err, &compacted) {
		op.Compacted, op.Revision = true, compacted.Oldest
		return nil
	}
	return err
}

// Apply sends the parts as one request. The session's connection must be a Store.
func (s *Session) Apply(ctx context.Context, parts ...history.Part) history.Op {
	op := history.Op{F: history.Txn, Parts: parts}
	if p := parts[0]; len(parts) == 1 {
		op.F, op.Key, op.Value = p.F, p.Key, p.Value
	}
	return s.Do(ctx, op, func(ctx context.Context, op *history.Op) error {
		a, err := s.Conn.(Store).Apply(ctx, parts)
		if err != nil {
			return answered(op, err)
		}
		op.Revision, op.Parts, op.Refused, op.Found = a.Revision, a.Parts, a.Refused, a.Found
		if op.F == history.Read {
			op.Value = a.Parts[0].Value
		}
		return nil
	})
}

// Compact compacts a Store up to a revision.
func (s *Session) Compact(ctx context.Context, revision int64) history.Op {
	return s.Do(ctx, history.Op{F: history.Compact, At: revision}, func(ctx context.Context, op *history.Op) error {
		return answered(op, s.Conn.(Store).Compact(ctx, revision))
	})
}

// Defragment defragments the session's member of a Store.
func (s *Session) Defragment(ctx context.Context) history.Op {
	return s.Do(ctx, history.Op{F: history.Defragment}, func(ctx context.Context, _ *history.Op) error {
		return s.Conn.(Store).Defragment(ctx)
	})
}
