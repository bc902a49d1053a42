package workloads

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

// Recorder numbers the operations and processes of a run, and logs them.
type Recorder struct {
	Log *history.Writer
	// Timeout bounds each request.
	Timeout time.Duration

	ops, processes atomic.Int64
}

// Session is one sequential client of one node.
type Session struct {
	// Conn is the system's connection. It has passed the workload's Fits.
	Conn io.Closer
	Node string
	// Timeout bounds each request. It begins as the recorder's.
	Timeout time.Duration
	// Patience is how long a client waits, at the end of a run, for what a
	// settled cluster owes it: a final read, or the last events of a watch.
	Patience time.Duration

	recorder *Recorder
	workload string
	process  int
	last     history.Outcome
	// took is how long the last request did, and giveUp, if set, when to cancel the next.
	took, giveUp time.Duration
	// atEnd is what the client still has to do after its last turn. A func would
	// keep a Session from being compared, which the API promises.
	atEnd interface{ catchUp(context.Context) }
}

// Session starts a client.
func (r *Recorder) Session(workload, node string, conn io.Closer) *Session {
	return &Session{Conn: conn, Node: node, Timeout: r.Timeout, recorder: r, workload: workload, process: r.newProcess()}
}

func (r *Recorder) newProcess() int { return int(r.processes.Add(1)) - 1 }

// Do logs the operation, calls send once, and logs what came of it. On success,
// send puts the results into the operation that it is handed.
func (s *Session) Do(ctx context.Context, op history.Op, send func(context.Context, *history.Op) error) history.Op {
	r := s.recorder
	op.ID, op.Outcome = r.ops.Add(1), history.Begin
	op.Workload, op.Process, op.Node = s.workload, s.process, s.Node
	r.Log.Append(history.Event{Op: &op})

	done, told := op, new(atomic.Pointer[annotation])
	err := s.send(context.WithValue(ctx, annotationKey{}, told), func(ctx context.Context) error { return send(ctx, &done) })
	if err != nil {
		done = op
		done.Error = err.Error()
	}
	if a := told.Load(); a != nil {
		done.ServedBy, done.Detail = a.servedBy, a.detail
	}
	done.Outcome = OutcomeOf(err)
	done.Unsupported = done.Outcome == history.Fail && errors.Is(err, errors.ErrUnsupported)
	r.Log.Append(history.Event{Op: &done})

	s.last = done.Outcome
	if s.last == history.Unknown {
		s.process = r.newProcess()
	}
	return done
}

// Failing reports whether the last operation went wrong.
func (s *Session) Failing() bool { return s.last == history.Fail || s.last == history.Unknown }

// Finish ends a client that has taken its last turn in a healed cluster. One
// that keeps a watch open waits for it to catch up, and one of leases renews a last one.
func (s *Session) Finish(ctx context.Context) {
	if s.atEnd != nil {
		s.atEnd.catchUp(ctx)
	}
}

// insist sends a closing request until it succeeds: a few times at least, and for
// as long as the session's patience. So a slow moment does not leave a whole run
// undecided, and a lasting failure is seen to last.
func (s *Session) insist(ctx context.Context, send func() history.Op) bool {
	const leastTries, gap = 4, 300 * time.Millisecond
	began := time.Now()
	for tries := 1; send().Outcome != history.OK; tries++ {
		enough := tries >= leastTries && time.Since(began) >= s.Patience
		if enough || pause.For(ctx, gap) != nil {
			return false
		}
	}
	return true
}
