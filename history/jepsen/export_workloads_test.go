package jepsen

import (
	"io"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestExportSpellsEachWorkload(t *testing.T) {
	parts := []history.Part{{F: history.Read, Key: "a", Value: "1", At: 3, Written: 2}, {F: history.Delete, Key: "b", Deleted: true}}
	for _, c := range []struct {
		workload    string
		op          history.Op
		call, reply string
	}{
		{"set", history.Op{F: history.Insert, Key: "s0", Value: "4"}, ":f :add, :value 4,", ":f :add, :value 4,"},
		{"set", history.Op{F: history.Read, Key: "s0", Elements: []int64{4, 5}}, ":value nil,", ":value [4 5],"},
		{
			"append", history.Op{F: history.Txn, Parts: []history.Part{{F: history.Read, Key: "3", Value: "1 2"}, {F: history.Append, Key: "3", Value: "4"}, {F: history.Read, Key: "5"}}},
			":f :txn, :value [[:r 3 nil] [:append 3 4] [:r 5 nil]],", ":f :txn, :value [[:r 3 [1 2]] [:append 3 4] [:r 5 []]],",
		},
		{"lock", history.Op{F: history.OpenLease, Lease: "x", Term: 5}, ":f :lease, :value {},", `{:lease "x", :term 5}`},
		{"lock", history.Op{F: history.Acquire, Key: "l", Lease: "x", Revision: 7}, `{:lock "l", :lease "x"}`, `{:lock "l", :lease "x", :revision 7}`},
		{
			"mixed", history.Op{F: history.Txn, Parts: parts, Revision: 9},
			`{:parts [{:f :read, :key "a", :at 3} {:f :delete, :key "b"}]}`,
			`{:parts [{:f :read, :key "a", :value 1, :at 3, :written 2} {:f :delete, :key "b", :deleted true}], :revision 9}`,
		},
		{"queue", history.Op{F: "pop", Key: "q", Value: "4"}, `:f :pop, :value {:key "q"},`, `:f :pop, :value {:key "q", :value "4"},`},
		{"watch", history.Op{F: history.Receive, Watch: 2, Edits: []history.Edit{{Revision: 3, Key: "a"}}}, "{:watch 2}", `{:watch 2, :edits [[3 "a" nil]]}`},
	} {
		c.op.Outcome = history.OK
		h := run(c.op)
		for _, e := range h.Events[1:] {
			e.Op.Workload = c.workload
		}
		var text strings.Builder
		if err := Export(&text, h, c.workload); err != nil {
			t.Fatal(err)
		}
		if _, err := readString(text.String()); err != nil {
			t.Errorf("%v in\n%s", err, &text)
		}
		if call, reply, _ := strings.Cut(text.String(), "\n"); !strings.Contains(call, c.call) || !strings.Contains(reply, c.reply) {
			t.Errorf("got\n%swant %s and then %s", &text, c.call, c.reply)
		}
	}
}

func TestExportKeepsDependentKeysTogether(t *testing.T) {
	if err := ExportKey(io.Discard, run(), "mixed", "a"); err == nil || !strings.Contains(err.Error(), "exported whole") {
		t.Errorf("got %v", err)
	}
}

func TestElleGetsListsWhereTheRunHasThem(t *testing.T) {
	h := run(history.Op{F: history.Write, Key: "a", Value: "1", Outcome: history.OK})
	h.Events = append(h.Events, history.Event{Op: &history.Op{
		ID: 9, Outcome: history.Begin, Workload: "append", F: history.Txn, Parts: []history.Part{{F: history.Append, Key: "3", Value: "4"}},
	}})
	for _, c := range []struct{ workloads, asked, want string }{
		{"register", "", `[[:w "a" 1]]`},
		{"register append", "", "[[:append 3 4]]"},
		{"register append", "register", `[[:w "a" 1]]`},
	} {
		h.Header.Workloads = strings.Fields(c.workloads)
		var text strings.Builder
		if err := ExportTransactions(&text, h, c.asked); err != nil || !strings.Contains(text.String(), c.want) {
			t.Errorf("%+v: got %v and %s", c, err, &text)
		}
	}
}

func TestAFunctionThatIsNoKeywordIsRefused(t *testing.T) {
	h := &history.History{Events: []history.Event{{Op: &history.Op{Outcome: history.Begin, Workload: "queue", F: "pop front"}}}}
	if err := Export(io.Discard, h, "queue"); err == nil || !strings.Contains(err.Error(), "keyword") {
		t.Errorf("got %v", err)
	}
}
