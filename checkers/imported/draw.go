package imported

import (
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
)

func header() history.Header { return history.Header{Format: history.Format, System: "jepsen"} }

// draw returns the operations as sunder's own history, in which an event's index
// is its position in the file. Registers come out as the register workload, and
// can be judged again; the values of other models are only labels.
func (f *file) draw() (*history.History, error) {
	workload := strings.TrimPrefix(f.model.name, "cas-")
	label := func(v jepsen.Value) string {
		switch {
		case v == jepsen.Nil:
			return ""
		case workload == "register":
			return f.Text(v)
		default:
			return f.Brief(v)
		}
	}
	h := &history.History{Header: header(), Events: make([]history.Event, f.Events, f.Events+1)}
	h.Header.Workloads = []string{workload}
	for raw := range f.Ops() {
		op, err := f.operation(raw)
		if err != nil {
			return nil, err
		}
		end := history.Op{
			ID: int64(op.Call.Position), Outcome: op.Outcome(), Workload: workload, Process: int(op.Process),
			F: history.Func(op.f), Key: f.keyName(op.key),
		}
		if pair, _ := f.Vector(op.value); op.f == "cas" && len(pair) == 2 {
			end.Old, end.Value = label(pair[0]), label(pair[1])
		} else if op.ok() || !op.reads() {
			end.Value = label(op.value)
		}
		begin := end
		begin.Outcome = history.Begin
		if op.reads() {
			begin.Value = ""
		}
		h.Events[op.Call.Position] = history.Event{Index: int(op.Call.Position), Time: op.Call.Time, Op: &begin}
		if op.Return.Line > 0 {
			h.Events[op.Return.Position] = history.Event{Index: int(op.Return.Position), Time: op.Return.Time, Op: &end}
		}
	}
	h.Events = append(h.Events, history.Event{Index: f.Events, Time: h.Events[f.Events-1].Time, End: &history.End{}})
	return h, nil
}
