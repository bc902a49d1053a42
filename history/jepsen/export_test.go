package jepsen

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// run logs each operation's beginning, and then its end if it has one.
func run(ops ...history.Op) *history.History {
	h := &history.History{}
	for i, end := range ops {
		end.ID, end.Workload, end.Process, end.Node = int64(i), "register", i, "n1"
		begin := history.Op{ID: end.ID, Outcome: history.Begin, Workload: "register", Process: i, Node: "n1", F: end.F, Key: end.Key}
		h.Events = append(h.Events, history.Event{Phase: history.PhaseFaults}, history.Event{Time: time.Duration(i), Op: &begin})
		if end.Outcome != history.Begin {
			h.Events = append(h.Events, history.Event{Time: time.Duration(i), Op: &end})
		} else {
			begin = end
		}
	}
	return h
}

var exported = run(
	history.Op{F: history.Write, Key: "a", Value: "1", Outcome: history.OK},
	history.Op{F: history.CAS, Key: "a", Old: "7", Value: "2", Refused: true, Found: "1", Outcome: history.OK},
	history.Op{F: history.CAS, Key: "b", Value: "007", Outcome: history.Unknown, Error: "\"x\"\n\x00\\"},
	history.Op{F: history.CAS, Key: "a", Old: "1", Value: "3", Outcome: history.OK},
	history.Op{F: history.Read, Key: "b", Outcome: history.Fail},
	history.Op{F: history.Write, Key: "b", Value: "4", Outcome: history.Begin},
)

func TestExportReadsBack(t *testing.T) {
	for _, c := range []struct {
		export func(io.Writer) error
		want   string
	}{
		{func(w io.Writer) error { return Export(w, exported, "register") }, `0-1 p0 write ["a" 1] ok ["a" 1]
2-3 p1 read ["a" nil] ok ["a" 1]
4-5 p2 cas ["b" [nil "007"]] unknown nil
6-7 p3 cas ["a" [1 3]] ok ["a" [1 3]]
8-9 p4 read ["b" nil] fail nil
10-0 p5 write ["b" 4] unknown nil
`},
		{func(w io.Writer) error { return ExportKey(w, exported, "register", "a") }, `0-1 p0 write 1 ok 1
2-3 p1 read nil ok 1
4-5 p3 cas [1 3] ok [1 3]
`},
		{func(w io.Writer) error { return ExportElle(w, exported) }, `0-1 p0 txn [[:w "a" 1]] ok [[:w "a" 1]]
2-3 p1 txn [[:r "a" nil]] ok [[:r "a" 1]]
4-5 p2 txn [[:r "b" nil] [:w "b" "007"]] unknown nil
6-7 p3 txn [[:r "a" nil] [:w "a" 3]] ok [[:r "a" 1] [:w "a" 3]]
8-9 p4 txn [[:r "b" nil]] fail nil
10-0 p5 txn [[:w "b" 4]] unknown nil
`},
	} {
		var text strings.Builder
		if err := c.export(&text); err != nil {
			t.Fatal(err)
		}
		h, err := readString(text.String())
		if err != nil {
			t.Fatalf("%v in\n%s", err, &text)
		}
		if got := dump(h); got != c.want || strings.Count(text.String(), "\n") != h.Events {
			t.Errorf("got\n%swant\n%sfrom\n%s", got, c.want, &text)
		}
	}
}

func TestExportRefusesWhatIsNotThere(t *testing.T) {
	for want, err := range map[string]error{
		"no bank operations":         Export(io.Discard, exported, "bank"),
		`"set" has no model in Elle`: ExportTransactions(io.Discard, exported, "set"),
		"no register operations":     Export(io.Discard, run(), "register"),
		`on the key "c"`:             ExportKey(io.Discard, exported, "register", "c"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
