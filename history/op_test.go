package history_test

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestATransactionWritesOnlyIfAPartDoes(t *testing.T) {
	for f, want := range map[history.Func]bool{history.Read: false, history.Check: false, history.Append: true, history.Write: true, history.Delete: true} {
		if op := (history.Op{F: history.Txn, Parts: []history.Part{{F: history.Read}, {F: f}}}); op.Writes() != want {
			t.Errorf("with %s: got %v", f, !want)
		}
	}
}

func TestAWorkloadCanSayThatItsOwnFunctionOnlyReads(t *testing.T) {
	for _, c := range []struct {
		op   history.Op
		want bool
	}{
		{history.Op{F: "push"}, true},
		{history.Op{F: "peek", ReadOnly: true}, false},
		{history.Op{F: history.Read}, false},
		{history.Op{F: history.Defragment}, false},
	} {
		if c.op.Writes() != c.want {
			t.Errorf("%s: got %v", c.op.F, !c.want)
		}
	}
}
