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
