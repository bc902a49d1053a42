package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Mixing everything in every run hides bugs: one fault repairs what another has
// broken, and no sequence of two comes up twice. So a run enables few of each.
// The two lists have different lengths, so cycling through both yields every combination.
var (
	faultCounts    = []int{2, 3, 1}
	workloadCounts = []int{2, 1}
)

// findChoices lists the workloads and the faults that a random cell can use.
func (c *Campaign) findChoices(cell *cell) error {
	if len(cell.base.Workload) == 0 {
		for _, w := range c.harness.AllWorkloads() {
			sc := *cell.base
			sc.Workload = []plan.Word{plan.Word(w.Name)}
			if _, err := c.prepare(&sc, nil); err == nil && !slices.Contains(cell.workloads, sc.Workload[0]) {
				cell.workloads = append(cell.workloads, sc.Workload[0])
			}
		}
	}
	kinds := c.harness.Kinds()
	for _, word := range orElse(cell.entry.Nemesis, plan.All) {
		if err := nearest.Check("fault", string(word), plan.Selectors(kinds)...); err != nil || word == plan.None {
			return err
		}
		var fitting []plan.Word
		for _, nodes := range cell.sizes() {
			sc := *cell.base
			sc.Nodes = nodes
			fitting = append(fitting, c.fitting(&sc, selected(word, kinds))...)
		}
		if len(fitting) == 0 {
			return fmt.Errorf("no fault of %q fits %s with these nodes: see sunder list faults", word, cell.system.Name)
		}
		cell.faults = append(cell.faults, fitting...)
	}
	slices.Sort(cell.faults)
	cell.faults = slices.Compact(cell.faults)
	return nil
}

func selected(word plan.Word, kinds []plan.Kind) []plan.Word {
	var verbs []plan.Word
	for _, k := range kinds {
		if k.SelectedBy(word) {
			verbs = append(verbs, plan.Word(k.Verb))
		}
	}
	return verbs
}

// fitting keeps the faults from which a plan for the scenario can be made.
func (c *Campaign) fitting(sc *plan.Scenario, faults []plan.Word) []plan.Word {
	trial := *sc
	trial.Seed, trial.TimeLimit = new(int64(0)), 1
	cluster := fmt.Sprintln(sc.System, sc.Version, sc.Nodes, sc.Set)
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(faults), func(fault plan.Word) bool {
		key := cluster + string(fault)
		if _, known := c.fits[key]; !known {
			_, err := c.prepare(&trial, []plan.Word{fault})
			c.fits[key] = err == nil
		}
		return !c.fits[key]
	})
}

// sizes lists the cluster sizes to draw from. An even number of voters tolerates no more
// failures than one fewer and is rarer in practice, so it comes up less often.
func (c *cell) sizes() []plan.Nodes {
	if len(c.entry.Nodes) > 0 || !c.random {
		return orElse(c.entry.Nodes, c.base.Nodes)
	}
	var sizes []plan.Nodes
	for _, more := range []int{0, 0, 1, 2, 2} {
		nodes, voter := plan.Nodes(maps.Clone(c.system.Nodes)), c.system.Groups()[0].Kinds[0]
		if len(nodes) == 0 {
			nodes, voter = plan.Nodes{"": 3}, ""
		}
		nodes[voter] += more
		sizes = append(sizes, nodes)
	}
	return sizes
}

// draw makes the scenario of a cell's round.
func (c *Campaign) draw(cell *cell, round int, seed int64) (*plan.Scenario, error) {
	name := fmt.Sprint(seed, "/", cell.name)
	rng := randFor(fmt.Sprint(name, "/", round))
	// A size that none of the faults fits would make a run without any. A system may also refuse
	// any but its own, as a Compose file does.
	sc, sizes := *cell.base, slices.DeleteFunc(slices.Clone(cell.sizes()), func(nodes plan.Nodes) bool {
		sized := *cell.base
		sized.Nodes = nodes
		if len(cell.faults) == 0 {
			drawn := cell.random && len(cell.entry.Nodes) == 0 && !maps.Equal(nodes, cell.sizes()[0])
			return drawn && len(c.fitting(&sized, []plan.Word{plan.None})) == 0
		}
		return len(c.fitting(&sized, cell.faults)) == 0
	})
	// The seed is short enough to read out, and small enough to be exact in JavaScript.
	sc.Seed, sc.Nodes = new(rng.Int64N(1_000_000_000)), sizes[rng.IntN(len(sizes))]
	if !cell.random {
		return c.prepare(&sc, nil)
	}
	if len(cell.workloads) > 0 {
		sc.Workload = rotation{name + "/workloads", familiesOf(cell.workloads, func(w plan.Word) string { return string(w) }), workloadCounts}.choose(round)
	}
	if c.varies(cell) {
		drawn := plan.Settings{}
		for _, v := range cell.system.Variations {
			if rng.IntN(3) == 0 {
				drawn[v.Key] = v.Value
			}
		}
		sc.Set = drawn.With(sc.Set)
	}
	// Lasting damage is judged only at the end of a run, and a later fault often repairs what
	// an earlier one broke. So short runs find more in the same time, and are drawn more
	// often.
	halves := []plan.Duration{1, 1, 2, 2, 4}
	sc.TimeLimit = cmp.Or(sc.TimeLimit, plan.Duration(cell.system.Pace.TimeLimit)/2*halves[rng.IntN(len(halves))])
	chosen := rotation{name + "/faults", familiesOf(cell.faults, c.family), faultCounts}.choose(round)
	faults := orElse(drawFaults(rng, chosen, c.fitting(&sc, cell.faults)), plan.None)
	sc.Comment = fmt.Sprintf("Round %d of the campaign %s, drawn from the faults: %s.", round, c.Name, join(faults))
	return c.prepare(&sc, faults)
}

// varies reports whether a cell draws the system's variations. A user's own configuration is
// tested as it is, unless they ask for more.
func (c *Campaign) varies(cell *cell) bool {
	return *cmp.Or(cell.entry.Vary, new(c.harness.Config == ""))
}

// family names the set of similar faults that share one turn in the rotation. That is the
// fault's group, except that default faults and changes of members each stand alone. To a
// server, seven ways to spoil a link differ less than two ways to change the members.
func (c *Campaign) family(fault plan.Word) string {
	for _, k := range c.harness.Kinds() {
		if k.Verb == string(fault) && !k.Changes && len(k.Groups) > 0 && !slices.Contains(k.Groups, plan.Default) {
			return k.Groups[0]
		}
	}
	return string(fault)
}

// drawFaults keeps the chosen faults that fit the run. Half of the runs get one of the default
// faults too, which the many rare kinds would otherwise crowd out.
func drawFaults(rng *rand.Rand, chosen, fitting []plan.Word) []plan.Word {
	drawn := slices.DeleteFunc(chosen, func(w plan.Word) bool { return !slices.Contains(fitting, w) })
	if len(drawn) == 0 && len(fitting) > 0 {
		drawn = append(drawn, fitting[rng.IntN(len(fitting))])
	}
	everyday := slices.DeleteFunc(selected(plan.Default, nemesis.Kinds()), func(w plan.Word) bool {
		return !slices.Contains(fitting, w) || slices.Contains(drawn, w)
	})
	if len(everyday) > 0 && rng.IntN(2) == 0 {
		drawn = append(drawn, everyday[rng.IntN(len(everyday))])
	}
	return drawn
}

func join(words []plan.Word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = string(w)
	}
	return strings.Join(texts, ", ")
}
