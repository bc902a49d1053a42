package revisions

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/opstest"
)

type (
	op   = history.Op
	part = history.Part
	edit = history.Edit
)

func txn(revision int64, parts ...part) op {
	return op{F: history.Txn, Revision: revision, Parts: parts}
}
func timedOut(parts ...part) op       { return op{F: history.Txn, Outcome: history.Unknown, Parts: parts} }
func put(key, value string) part      { return part{F: history.Write, Key: key, Value: value} }
func del(key string, found bool) part { return part{F: history.Delete, Key: key, Deleted: found} }
func check(key, value string) part    { return part{F: history.Check, Key: key, Value: value} }

func get(key string, at int64, value string, written int64) part {
	return part{F: history.Read, Key: key, At: at, Value: value, Written: written}
}

func refused(o op, found string) op {
	o.Refused, o.Found = true, found
	return o
}

func open(from, now int64) op  { return op{F: history.Watch, At: from, Revision: now} }
func receive(edits ...edit) op { return op{F: history.Receive, Edits: edits} }

func progress(revision int64, edits ...edit) op {
	return op{F: history.Receive, Revision: revision, Edits: edits}
}

func edited(revision int64, key, value string) edit {
	return edit{Revision: revision, Key: key, Value: value}
}

// story begins with the edits a1, a2, noA and b3, at revisions 2 to 5. What is
// received belongs to the last watch.
func story(ops ...op) *opstest.Story {
	s := &opstest.Story{Workload: "w"}
	var watch int64
	for _, o := range append([]op{txn(2, put("a", "1")), txn(3, put("a", "2")), txn(4, del("a", true)), txn(5, put("b", "3"))}, ops...) {
		o.Watch = watch
		if id := s.Do(o); o.F == history.Watch {
			watch = id
		}
	}
	return s
}

var a1, a2, noA, b3 = edited(2, "a", "1"), edited(3, "a", "2"), edited(4, "a", ""), edited(5, "b", "3")

func TestAnomalies(t *testing.T) {
	both := timedOut(put("c", "4"), put("d", "5"))
	for _, c := range []struct {
		name string
		ops  []op
		want string
	}{
		{"a whole watch", []op{open(2, 5), receive(a1, a2), receive(noA, b3)}, "held"},
		{"a watch that stops early", []op{open(2, 5), receive(a1)}, "held"},
		{"a watch that began before it was told", []op{open(0, 4), receive(noA, b3)}, "held"},
		{"a watch that compaction ends", []op{open(2, 5), receive(a1), {F: history.Receive, At: 5}, {F: history.Receive, Compacted: true}}, "held"},
		{"a watch waited for in vain", []op{open(2, 5), receive(a1), {F: history.Receive, At: 5, Outcome: history.Fail}}, "undecided"},
		{"progress after the events", []op{open(2, 5), progress(3, a1, a2), progress(2), progress(9, noA, b3)}, "held"},
		{"progress of a watch from the future", []op{open(2, 5), receive(a1), open(9, 5), progress(5)}, "held"},
		{"progress before the events", []op{open(2, 5), progress(3, a1), receive(a2)}, "watch/early-progress"},
		{"progress past events that never come", []op{open(2, 5), receive(a1), open(0, 4), progress(5)}, "watch/early-progress"},
		{"a silent watch", []op{open(2, 5)}, "undecided"},
		{"a first delete lost", []op{open(4, 5), receive(b3)}, "watch/missing-delete"},
		{"a first put lost", []op{open(0, 2), receive(noA)}, "watch/missing-put"},
		{"a gap", []op{open(2, 5), receive(a1), receive(noA)}, "watch/missing-put"},
		{"a gap that only another watch shows", []op{timedOut(del("b", false)), txn(7, put("a", "4")),
			open(6, 7), receive(edited(6, "b", "")), open(6, 7), receive(edited(7, "a", "4"))}, "watch/missing-delete"},
		{"half a transaction", []op{both, open(6, 6), receive(edited(6, "c", "4"))}, "watch/missing-put"},
		{"a repeat", []op{open(2, 5), receive(a1, a2), receive(a2)}, "watch/rewind"},
		{"a swap", []op{open(2, 5), receive(a2, a1)}, "watch/rewind"},
		{"too early", []op{open(3, 5), receive(a1, a2)}, "watch/before-start"},
		{"invented", []op{open(6, 6), receive(edited(6, "a", "9"))}, "watch/unwritten-value"},
		{"an invented delete", []op{open(6, 6), receive(edited(6, "b", ""))}, "watch/unexpected-delete"},
		{"a delete in another's revision", []op{open(5, 6), receive(edited(5, "a", ""))}, "watch/revision-conflict"},
		{"renumbered", []op{open(6, 6), receive(edited(6, "b", "3"))}, "watch/revision-conflict"},

		{"old and new reads", []op{txn(5, get("a", 2, "1", 2), get("b", 4, "", 0)), txn(5, get("a", 0, "", 0))}, "held"},
		{"a check sees what came before", []op{txn(6, check("b", "3"), put("b", "4")), refused(txn(6, check("b", "3"), put("b", "5")), "4")}, "held"},
		{"gone after a delete that timed out", []op{timedOut(del("b", false)), txn(6, get("b", 0, "", 0))}, "held"},
		{"gone", []op{txn(5, get("b", 0, "", 0))}, "linearizability/lost-write"},
		{"gone before a delete that timed out", []op{txn(5, del("b", false)), timedOut(del("b", false))}, "linearizability/lost-write"},
		{"deleted and back", []op{txn(5, get("a", 0, "2", 3))}, "linearizability/stale-read"},
		{"a check that should not hold", []op{txn(6, check("a", "1"), put("a", "4"))}, "linearizability/stale-read"},
		{"a check that should hold", []op{refused(txn(5, check("b", "3"), put("b", "4")), "3")}, "linearizability/wrong-refusal"},
		{"too new", []op{txn(5, get("a", 2, "2", 3))}, "linearizability/future-read"},
		{"behind real time", []op{txn(3, get("a", 0, "2", 3))}, "linearizability/stale-revision"},
		{"one revision twice", []op{txn(5, put("c", "4"))}, "linearizability/revision-conflict"},
		{"a transaction in two revisions", []op{both, txn(7, get("c", 0, "4", 6), get("d", 0, "5", 7))}, "linearizability/revision-conflict"},
		{"turned down and applied", []op{{F: history.Txn, Compacted: true, Parts: both.Parts}, txn(6, get("c", 0, "4", 6))}, "linearizability/refused-write"},
		{"a value written twice", []op{txn(6, put("a", "1"))}, "undecided"},
	} {
		if got := story(c.ops...).Outcome(t, Scripted("w")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTooLittleHappened(t *testing.T) {
	s := story(open(2, 5), receive(a1, a2, noA, b3))
	if got := s.Outcome(t, Checker("w")); got != "undecided" {
		t.Errorf("a random workload of six operations: got %s", got)
	}
	if got := s.Outcome(t, Scripted("other")); got != "nothing" {
		t.Errorf("a run with no script: got %s", got)
	}
}

func TestAFindingInWords(t *testing.T) {
	const want = "the watch of p0 on n1, from revision 4, never delivered the delete of a at revision 4, but went on to the put of b = 3 at revision 5 by 0.11 s"
	if got := Scripted("w").Check(t.Context(), &story(open(4, 5), receive(b3)).History).Findings[0].Summary; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
