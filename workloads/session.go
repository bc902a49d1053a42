package workloads

import (
	"context"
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

	recorder *Recorder
	workload string
	process  int
	last     history.Outcome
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

	ctx, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	done := op
	err := send(ctx, &done)
	if err != nil {
		done = op
		done.Error = err.Error()
	}
	done.Outcome = OutcomeOf(err)
	r.Log.Append(history.Event{Op: &done})

	if s.last = done.Outcome; s.last == history.Unknown {
		s.process = r.newProcess()
	}
	return done
}

// Failing reports whether the last operation went wrong.
func (s *Session) Failing() bool { return s.last == history.Fail || s.last == history.Unknown }

// insist sends a closing request until it succeeds, a few times at most, so that
// a slow moment does not leave a whole run undecided.
func insist(ctx context.Context, send func() history.Op) bool {
	const tries, gap = 4, 300 * time.Millisecond
	for range tries {
		if send().Outcome == history.OK {
			return true
		}
		if pause.For(ctx, gap) != nil {
			break
		}
	}
	return false
}
