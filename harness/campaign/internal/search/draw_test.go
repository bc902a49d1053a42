package search

import (
	"math"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/systems"
)

func TestEachWayGetsItsShareOfTheTimeDespiteTheOpening(t *testing.T) {
	const budget = 2000 * time.Second
	opening := &way{share: 0.1, turns: 15, tries: 15, spent: 150 * time.Second}
	lengths := map[*way]time.Duration{opening: 10 * time.Second, {share: 0.3}: 40 * time.Second, {share: 0.6}: 5 * time.Second}
	s := &Search{space: &mutate.Space{Pace: systems.Pace{TimeLimit: 15 * time.Second}}}
	s.ways = []*way{opening}
	for w := range lengths {
		if w != opening {
			s.ways = append(s.ways, w)
		}
	}
	for spent := opening.spent; spent < budget; {
		w := s.dueWays(false)[0]
		w.turns, w.tries, w.spent, spent = w.turns+1, w.tries+1, w.spent+lengths[w], spent+lengths[w]
	}
	for w := range lengths {
		if got := w.spent.Seconds() / budget.Seconds(); math.Abs(got-w.share) > 0.03 {
			t.Errorf("a way with a share of %v got %.2f of the time", w.share, got)
		}
	}
}
