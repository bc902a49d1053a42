package verbs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
)

func TestANameFollowsItsNode(t *testing.T) {
	r := fakeRun{steps: "{update-address: n2}, {decommission: n3}"}.run(t)
	r.wantWhole(t)
	for node, a := range r.agents {
		if got := fmt.Sprint(a.names.Lookup("n2")); got != "["+r.agents["n2"].addr.String()+"]" || r.agents["n2"].addr == address(2) {
			t.Errorf("on %s, n2 is %s", node, got)
		}
		// n4 has joined at the end.
		if got := a.names.Lookup(fakeSystem.Kinds[0]); fmt.Sprint(got) != fmt.Sprint([]any{address(1), r.agents["n2"].addr, address(4)}) {
			t.Errorf("on %s, the role's name leads to %v", node, got)
		}
	}
}

func TestADNSFaultThatMetNoQueryRulesOutAPass(t *testing.T) {
	if j := (fakeRun{steps: "{dns: n1, for: 1s}"}).run(t).judge(t); j.Verdict != checkers.Pass {
		t.Errorf("with a query the run is %s: %q", j.Verdict, j.Reasons)
	}
	if j := (fakeRun{steps: "{dns: n2, for: 1s}"}).run(t).judge(t); j.Verdict != checkers.Inconclusive || !strings.Contains(fmt.Sprint(j.Reasons), "changed nothing") {
		t.Errorf("with none the run is %s: %q", j.Verdict, j.Reasons)
	}
}
