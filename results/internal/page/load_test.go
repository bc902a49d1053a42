package page

import (
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// request takes two events, and so one second.
func (r *run) request(node string, f history.Func, outcome history.Outcome) {
	id := int64(len(r.Events))
	r.add(history.Event{Op: &history.Op{ID: id, Node: node, F: f, Outcome: history.Begin}})
	r.add(history.Event{Op: &history.Op{ID: id, Node: node, F: f, Outcome: outcome}})
}

func TestAnOutageLastsFromATryToASuccess(t *testing.T) {
	r := &run{}
	r.request("a", history.Write, history.Fail)
	r.request("a", history.Read, history.OK)
	r.request("b", history.CAS, history.OK)
	r.wait(10)
	r.request("a", history.Write, history.Unknown)
	r.wait(10)
	want := []interval{{0, 5 * time.Second}, {16 * time.Second, 17 * time.Second}}
	if got := writeOutages(&r.History); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARequestThatTurnsOutToOnlyReadEndsNoOutage(t *testing.T) {
	r := &run{}
	r.request("a", history.Write, history.Fail)
	r.request("a", history.CAS, history.OK)
	r.Events[len(r.Events)-1].Op.ReadOnly = true
	r.request("a", history.Write, history.OK)
	r.wait(10)
	r.request("a", history.Read, history.OK)
	if got, want := writeOutages(&r.History), []interval{{0, 5 * time.Second}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRecoveryWaitsForEveryRunningNode(t *testing.T) {
	r := newRun()
	r.add(history.Event{Step: &history.Step{ID: 100, Fault: true, Outcome: history.OK}})
	r.request("a", history.Read, history.OK)
	r.request("b", history.Read, history.Fail)
	r.request("b", history.Read, history.OK)
	r.add(history.Event{Step: &history.Step{ID: 101, Fault: true, Outcome: history.OK}})
	r.request("a", history.Read, history.Fail)
	r.request("b", history.Read, history.OK)
	got := newDrawing(Run{History: &r.History}).recoveries()
	if first := got[0]; first.Slowest != "b" || first.Took != 6*time.Second || first.Never {
		t.Errorf("the first recovery is %+v", first)
	}
	if second := got[1]; second.Slowest != "a" || !second.Never {
		t.Errorf("the second recovery is %+v", second)
	}
}
