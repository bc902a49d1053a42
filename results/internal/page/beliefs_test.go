package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// run builds a history of a, b and c in the layer "raft", one event a second.
type run struct {
	history.History
}

func newRun() *run {
	r := &run{}
	r.Header = history.Header{Nodes: []string{"a", "b", "c"}, Rules: history.Rules{Deadline: 3 * time.Second, Poll: 2 * time.Second, Layers: []history.Layer{{Name: "raft"}}}}
	for _, node := range r.Header.Nodes {
		r.change(history.OK, history.Add, node, history.Member{Name: node})
		r.add(history.Event{Identity: &history.Identity{Node: node, Name: node, ID: "id-" + node, Boot: 1}})
	}
	return r
}

func (r *run) now() time.Duration { return time.Duration(len(r.Events)) * time.Second }

func (r *run) add(e history.Event) {
	e.Index, e.Time = len(r.Events), r.now()
	r.Events = append(r.Events, e)
}

func (r *run) change(outcome history.Outcome, action history.Action, node string, m history.Member) {
	r.add(history.Event{Step: &history.Step{ID: len(r.Events) + 1, Outcome: outcome, Change: &history.Change{Action: action, Node: node, Member: m}}})
}

// view takes members as "a b c:leaving".
func (r *run) view(observer, members string) {
	v := &history.View{Observer: observer, Layer: "raft", Began: r.now()}
	for m := range strings.FieldsSeq(members) {
		name, status, _ := strings.Cut(m+":alive", ":")
		status, _, _ = strings.Cut(status, ":")
		v.Members = append(v.Members, history.Member{ID: "id-" + name, Name: name, Status: history.Status(status)})
	}
	r.add(history.Event{View: v})
}

func (r *run) wait(seconds int) {
	for range seconds {
		r.add(history.Event{Match: &history.Match{}})
	}
}

// story tells how one observer's row changes.
func (r *run) story(name string) string {
	layers, _ := newDrawing(Run{History: &r.History}).beliefs()
	var rows []string
	for _, o := range layers[0].Observers {
		for _, b := range o.Beliefs {
			var cells []string
			for _, i := range layers[0].Rows[b.Row] {
				cells = append(cells, strings.TrimSuffix(fmt.Sprint(layers[0].Cells[i].Text, "/", layers[0].Cells[i].Tone), "/"))
			}
			if string(o.Name) == name {
				rows = append(rows, strings.TrimSpace(b.State+" "+strings.Join(cells, " ")))
			}
		}
	}
	return strings.Join(rows, "; ")
}

func TestBeliefs(t *testing.T) {
	for name, c := range map[string]struct {
		events func(r *run)
		want   string
	}{
		"amber turns red at the deadline": {func(r *run) {
			r.add(history.Event{Phase: history.PhaseSettle})
			r.view("a", "a b:leaving c")
			r.wait(3)
		}, "answer alive leaving/amber alive; answer alive leaving/red alive"},
		"a missing member, a stranger and a duplicate": {func(r *run) {
			r.view("a", "a a b x")
		}, "answer alive + alive/amber alive absent/amber alive/amber"},
		"a tombstone agrees with an absence": {func(r *run) {
			r.change(history.OK, history.Remove, "c", history.Member{ID: "id-c"})
			r.view("b", "a b")
			r.view("a", "a b c:left")
		}, "answer alive alive left"},
		"a removed node is never red": {func(r *run) {
			r.change(history.OK, history.Remove, "a", history.Member{ID: "id-a"})
			r.add(history.Event{Phase: history.PhaseSettle})
			r.view("a", "a b c")
			r.wait(3)
		}, "answer alive/amber alive alive"},
		"after an unknown outcome the minority differs": {func(r *run) {
			r.change(history.Unknown, history.Remove, "c", history.Member{ID: "id-c"})
			r.view("b", "a b")
			r.view("c", "a b")
			r.view("a", "a b c")
		}, "answer alive alive alive/amber"},
		"stale, silent and stopped are told apart": {func(r *run) {
			r.view("a", "a b c")
			r.wait(8)
			r.add(history.Event{View: &history.View{Observer: "a", Layer: "raft", Began: r.now(), Error: "timeout"}})
			r.add(history.Event{Exit: &history.Exit{Node: "a", Boot: 1}})
			r.view("a", "a b c")
		}, "answer alive alive alive; stale alive alive alive; silent; stopped"},
		"a successor gets a column of its own": {func(r *run) {
			r.change(history.OK, history.Remove, "c", history.Member{ID: "id-c"})
			r.change(history.OK, history.Add, "c", history.Member{ID: "id-d", Name: "d"})
			r.view("a", "a b d")
		}, "answer alive alive absent alive"},
	} {
		r := newRun()
		c.events(r)
		if got := r.story("a"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestOnlyARandomIDIsCutToItsStart(t *testing.T) {
	for id, want := range map[string]string{
		"82b09d3b4b0ca290":                     "82b09d3b",
		"7C1E0A52-93F1-4B7E-8D0A-5F6B2C9D1E34": "7C1E0A52",
		"10.77.0.11":                           "10.77.0.11",
		"10.77.0.12:4222":                      "10.77.0.12:4222",
		"database-node-2":                      "database-node-2",
		"":                                     "",
	} {
		if got := shortID(id); got != want {
			t.Errorf("%q is shown as %q, want %q", id, got, want)
		}
	}
}
