package search

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// mostDraws bounds the search for valid plans of one way that step around the known bugs.
const mostDraws = 60

// A way is one source of plans.
type way struct {
	// share is its part of the time.
	share float64
	// headStart is how many turns it gets before its share counts.
	headStart int
	// candidates is how many of its plans are drawn for each that is run.
	candidates int
	// draw returns false if it found no valid plan, and may then be asked again.
	draw func() (drawn, bool)
	// untraced is set if its plans all reach the same, so that tracing would only slow them.
	untraced bool
	// faultless is set if its plans have no fault. They look for what else is wrong with a
	// workload, so no known bug bars them.
	faultless bool
	// byTurns is set if it gives each family of faults a turn, under most of the workloads.
	byTurns bool
	// covers, if set, selects some of a plan's needs. The way prefers the plan with the most that it has not tried.
	// A fault gets only a turn or two in a short search, and chance would repeat its options.
	covers func(bugs.Needs) bugs.Needs

	// asked counts how often it has been asked for a plan, and turns how often it had one.
	asked, turns int
	// dry means that it had none when it was last asked.
	dry bool
	// tries counts its runs that have ended, and spent their time.
	tries int
	spent time.Duration
	// pairs counts its plans that have had each two needs together.
	pairs map[[2]string]int
}

// drawn is a plan, and how it came about.
type drawn struct {
	mutate.Plan
	how     string
	way     *way
	from    *parent
	repeats *spoiltTurn
}

// listWays begins with the way that opens a search.
func (s *Search) listWays() []*way {
	fresh := func(how string, draw func() (mutate.Plan, bool)) func() (drawn, bool) {
		return func() (drawn, bool) {
			p, ok := draw()
			return drawn{Plan: p, how: how}, ok
		}
	}
	bred := func(draw func(mutate.Plan) (mutate.Plan, string, bool)) func() (drawn, bool) {
		return func() (d drawn, ok bool) {
			d.from = s.pickParent()
			if d.from != nil {
				d.Plan, d.how, ok = draw(d.from.plan)
			}
			return d, ok
		}
	}
	sweep := func(parent mutate.Plan) (mutate.Plan, string, bool) {
		p, ok := s.mutator.Sweep(parent)
		return p, "try a row of crash points", ok
	}
	// inTurn gives each of the families a turn in each round, counted from 0.
	inTurn := func(w *way, how string, families [][]plan.Word, draw func(family []plan.Word, round int) (mutate.Plan, bool)) *way {
		order := s.rand.Perm(len(families))
		w.byTurns = true
		w.draw = fresh(how, func() (mutate.Plan, bool) {
			if len(order) == 0 {
				return mutate.Plan{}, false
			}
			turn := w.asked - 1
			return draw(families[order[turn%len(order)]], turn/len(order))
		})
		return w
	}
	// The usual cluster comes first: it is cheaper, and a step that needs an election to go its way fails less often there.
	harsh := func(family []plan.Word, round int) (mutate.Plan, bool) { return s.mutator.Harsh(family, round%2 == 1) }
	everyday := func(family []plan.Word, round int) (mutate.Plan, bool) {
		if round%4 == 3 {
			return harsh(family, round/4)
		}
		return s.mutator.Plain(family[0], round%2 == 0)
	}
	// With an empty corpus there is little to vary, so every fault has a turn first.
	// Rows of crash points and of changes come in between, as they reach what no single fault does.
	var families int
	if len(s.corpus.Plans) == 0 {
		families = len(s.space.Families)
	}
	ways := []*way{
		{share: 0.06, candidates: 1, draw: fresh("run a workload with no fault", s.calm), faultless: true},
		{share: 0.16, candidates: 1, headStart: families / 3, draw: bred(sweep), untraced: true},
		{share: 0.12, candidates: 6, headStart: families / 6, covers: bugs.Needs.Conditions, draw: fresh("try a row of changes", s.mutator.Changes)},
		{share: 0.18, candidates: 4, draw: bred(s.mutator.Mutate)},
		inTurn(&way{share: 0.15, candidates: 6, headStart: families, covers: bugs.Needs.Steps}, "try a fault at its worst", s.space.Families, harsh),
		// As in an unguided campaign, the many rare faults must not crowd these out.
		inTurn(&way{share: 0.12, candidates: 1}, "try an everyday fault", s.space.Everyday(), everyday),
		{share: 0.09, candidates: 8, draw: fresh("try a fresh plan", s.mutator.Fresh)},
		{share: 0.12, candidates: 1, draw: s.repeatSpoilt},
	}
	for _, w := range ways {
		w.pairs = map[[2]string]int{}
	}
	return ways
}

// calm gives each workload a turn. After that it leans to those that bugs have needed, since one bug is a sign of more.
func (s *Search) calm() (mutate.Plan, bool) {
	workloads := s.space.Workloads
	if len(workloads) == 0 {
		return mutate.Plan{}, false
	}
	if s.opened < len(workloads) {
		s.opened++
		return s.mutator.Calm(workloads[s.opened-1])
	}
	var suspects []plan.Word
	for _, l := range s.leads {
		for _, route := range l.Bug.Routes {
			suspects = append(suspects, route.Workloads()...)
		}
	}
	if len(suspects) > 0 && s.rand.IntN(4) > 0 {
		workloads = slices.Compact(slices.Sorted(slices.Values(suspects)))
	}
	return s.mutator.Calm(workloads[s.rand.IntN(len(workloads))])
}

// canCarryAPass reports whether a plan has a fault, a workload and several nodes, as far as the campaign has any.
func (s *Search) canCarryAPass(sc *plan.Scenario) bool {
	idle := slices.Contains(sc.Workload, plan.None) && !slices.Contains(s.space.Base.Workload, plan.None)
	alone := mutate.Count(sc.Nodes) == 1 && slices.ContainsFunc(s.space.Sizes, func(n plan.Nodes) bool { return mutate.Count(n) > 1 })
	return !idle && !alone && (len(sc.Steps) > 0 || len(s.space.Families) == 0)
}

// draw returns the next plan to explore with.
func (s *Search) draw(ordinary bool) (drawn, error) {
	// Deciding once for each try, and not for each draw, keeps the share of those that meet a bug as it is meant.
	roll := s.rand.Float64()
	s.shun()
	fits := func(d drawn) bool { return !ordinary || s.canCarryAPass(d.Scenario) }
	allowed := func(d drawn) bool { return fits(d) && (d.way.faultless || !s.barred(d.Plan, roll)) }
	ways := s.dueWays(ordinary)
	chosen, ok := s.chooseAmong(ways, allowed)
	if !ok {
		// Every plan has what a bug needs.
		chosen, ok = s.chooseAmong(ways, fits)
	}
	if !ok {
		return chosen, errors.New("no plan fits the faults and workloads of the campaign")
	}
	chosen.way.turns++
	if chosen.from != nil {
		chosen.from.picks++
	}
	if chosen.repeats != nil {
		chosen.repeats.repeated = true
	}
	for _, pair := range bugs.NeedsOf(chosen.Scenario, s.space).Pairs() {
		chosen.way.pairs[pair]++
	}
	return chosen, nil
}

// dueWays lists the ways to ask, first the one that is furthest behind its share of the time. So the share
// of a way that has no plans, such as crash points in a campaign without them, is divided among the others.
func (s *Search) dueWays(ordinary bool) []*way {
	used := func(w *way) float64 {
		// Head starts are used up side by side.
		if w.turns < w.headStart {
			return float64(w.turns)/float64(w.headStart) - 1
		}
		// Until a way has had tries, each is taken to last as long as a plan does.
		mean := (w.spent + s.space.Pace.TimeLimit).Seconds() / float64(w.tries+1)
		return float64(w.turns-w.headStart) * mean / w.share
	}
	calm, others := s.ways[0], slices.Clone(s.ways[1:])
	slices.SortStableFunc(others, func(a, b *way) int { return cmp.Compare(used(a), used(b)) })
	// No bug bars a plan with no fault, so those come only when due, or they would take every turn that a bug bars.
	due := !slices.ContainsFunc(others, func(w *way) bool { return !w.dry && used(w) < used(calm) })
	if !ordinary && (due || s.opened < len(s.space.Workloads)) {
		return append([]*way{calm}, others...)
	}
	return others
}

// chooseAmong takes a plan from the first of the ways that has one.
func (s *Search) chooseAmong(ways []*way, allowed func(drawn) bool) (chosen drawn, ok bool) {
	for _, w := range ways {
		if chosen, ok = s.choose(w, allowed); ok {
			break
		}
	}
	return chosen, ok
}

// choose draws a few plans, and returns the one whose needs have least been tried together.
// Drawing is cheap and running is not, so what the generator seldom draws gets run early.
func (s *Search) choose(w *way, allowed func(drawn) bool) (best drawn, ok bool) {
	var found int
	w.asked++
	for draws, most := 0, -1.0; draws < mostDraws && found < w.candidates; draws++ {
		d, valid := w.draw()
		d.way = w
		if !valid || !allowed(d) {
			continue
		}
		found++
		if score := s.strangeness(d); score > most {
			best, most = d, score
		}
	}
	w.dry = found == 0
	return best, !w.dry
}

// strangeness is 1 for a plan in which no two needs have met before in a plan of its way, and falls towards 0.
// A way that covers needs adds 1 for each that is new to it, alone or together with another.
func (s *Search) strangeness(d drawn) (score float64) {
	needs := bugs.NeedsOf(d.Scenario, s.space)
	if d.way.covers != nil {
		for _, pair := range d.way.covers(needs).Pairs() {
			if d.way.pairs[pair] == 0 {
				score++
			}
		}
	}
	pairs := needs.Pairs()
	for _, pair := range pairs {
		score += 1 / float64(1+d.way.pairs[pair]) / float64(len(pairs))
	}
	return score
}
