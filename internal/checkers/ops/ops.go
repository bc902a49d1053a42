// Package ops holds what the checkers of workloads share: a history's
// operations in pairs, and the way from an anomaly to a finding.
package ops

import (
	"fmt"
	"math"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// Never is the Return of an operation whose outcome is unknown.
const Never = math.MaxInt

// Op is an operation as its last event tells it.
type Op struct {
	*history.Op
	// Call and Return are positions in the history, and From and To their times.
	Call, Return int
	From, To     time.Duration
}

// Of returns a workload's operations in the order of their calls.
func Of(h *history.History, workload string) ([]*Op, error) {
	var all []*Op
	open := map[int64]*Op{}
	for i, e := range h.Events {
		if e.Op == nil || e.Op.Workload != workload {
			continue
		}
		switch op, begins := open[e.Op.ID], e.Op.Outcome == history.Begin; {
		case begins && op != nil:
			return nil, fmt.Errorf("event %d begins operation %d a second time", i, e.Op.ID)
		case begins:
			op = &Op{Op: e.Op, Call: i, Return: Never, From: e.Time, To: e.Time}
			open[op.ID], all = op, append(all, op)
		case op == nil:
			return nil, fmt.Errorf("event %d ends operation %d, which has not begun", i, e.Op.ID)
		default:
			delete(open, op.ID)
			op.Op, op.To = e.Op, e.Time
			if op.OK() || op.Outcome == history.Fail {
				op.Return = i
			}
		}
	}
	return all, nil
}

// OK reports whether the system answered.
func (o *Op) OK() bool { return o.Outcome == history.OK }

// Void reports whether the operation is known to have changed nothing.
func (o *Op) Void() bool { return o.Outcome == history.Fail || o.OK() && (o.Refused || o.Compacted) }

// Before reports whether o returned before the other was called.
func (o *Op) Before(other *Op) bool { return o.Return < other.Call }

// Who names the client: "p3 on n2".
func (o *Op) Who() string { return fmt.Sprintf("p%d on %s", o.Process, o.Node) }

// Seconds writes a time of the run: "12.40 s".
func Seconds(t time.Duration) string { return fmt.Sprintf("%.2f s", t.Seconds()) }
