package search

import (
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func TestAWorkloadIsBlamedOnlyOnceItStandsOut(t *testing.T) {
	s := &Search{space: &mutate.Space{Workloads: plan.Words("a,b,c")}}
	each := func(lists string) (all []bugs.Needs) {
		for list := range strings.FieldsSeq(lists) {
			var needs bugs.Needs
			for _, w := range list {
				needs = append(needs, "workload "+string(w))
			}
			all = append(all, needs)
		}
		return all
	}
	for _, c := range []struct {
		turns, routes string
		want          plan.Word
	}{
		{"a", "a", ""},
		{"ab ac", "", "a"},
		{"ab abc", "", ""},
		{"ab abc", "b", "b"},
		// A shrinking that is cut short leaves workloads that the bug does not need.
		{"ab abc", "ab", ""},
		{"ab ac", "ab", "a"},
		{"ab c", "a", ""},
		{"ab ac a bc", "", "a"},
		{"ab ab c", "a", "a"},
	} {
		var turns []*spoiltTurn
		for _, needs := range each(c.turns) {
			turns = append(turns, &spoiltTurn{needs: needs})
		}
		if got, _ := s.culprit(&bugs.Bug{Routes: each(c.routes)}, turns); got != c.want {
			t.Errorf("with the turns %q and the routes %q, got %q, want %q", c.turns, c.routes, got, c.want)
		}
	}
}
