package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/corpus"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/campaign/internal/spacetest"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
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

func TestHeadStartsAreUsedUpSideBySideAndFirst(t *testing.T) {
	long, short, none := &way{share: 0.1, headStart: 6}, &way{share: 0.1, headStart: 2}, &way{share: 0.7}
	names := map[*way]string{long: "L", short: "s", none: "-"}
	s := &Search{space: &mutate.Space{Pace: systems.Pace{TimeLimit: time.Second}}, ways: []*way{{share: 0.1}, none, long, short}}
	var order string
	for range 9 {
		w := s.dueWays(true)[0]
		w.turns++
		order += names[w]
	}
	if want := "LsLLLsLL-"; order != want {
		t.Errorf("the turns were %s, want %s", order, want)
	}
}

func TestAFaultsFirstTurnHasItsOptionsMoreOftenThanChanceGives(t *testing.T) {
	const seeds = 20
	space := spacetest.New(consul.System(), "lose")
	var with int
	for seed := range uint64(seeds) {
		s, err := New(space, new(corpus.Corpus), rand.New(rand.NewPCG(seed, 0)), nil, nil)
		expect.NoError(t, err)
		s.opened = len(space.Workloads)
		d, err := s.draw(false)
		expect.NoError(t, err)
		if slices.Contains(bugs.NeedsOf(d.Scenario, space), "with join address of an earlier step") {
			with++
		}
	}
	// The generator gives this option to half of its plans.
	if with < seeds*8/10 {
		t.Errorf("%d of %d first turns had the option", with, seeds)
	}
}

func TestOnlyTriesAreDrawnOnASingleNode(t *testing.T) {
	for _, ordinary := range []bool{false, true} {
		space := spacetest.New(etcd.System(), "kill")
		s, err := New(space, new(corpus.Corpus), rand.New(rand.NewPCG(1, 0)), nil, nil)
		expect.NoError(t, err)
		var alone int
		for range 60 {
			d, err := s.draw(ordinary)
			expect.NoError(t, err)
			if mutate.Count(d.Scenario.Nodes) == 1 {
				alone++
			}
		}
		if (alone == 0) != ordinary {
			t.Errorf("ordinary is %v, and %d plans had a single node", ordinary, alone)
		}
	}
}
