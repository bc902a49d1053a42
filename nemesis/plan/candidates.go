package plan

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Candidate is a scenario that is simpler than the one it was made from. It may
// be invalid: it can name a node that it no longer has.
//
// Deprecated: It is exported for sunder's own packages.
type Candidate struct {
	// Change says what was done. It does not depend on the rest of the scenario,
	// so a change that lost a failure once can be recognised later.
	Change   string
	Scenario *Scenario
}

// Below these, a smaller value makes a scenario no easier to read or to run.
const (
	leastDuration    = Duration(time.Second)
	leastRate        = 10
	leastConcurrency = 2
)

// Around proposes the episodes at the suspect positions, from 0: each alone, and
// then with ever more of the episodes before it.
//
// Deprecated: It is exported for sunder's own packages.
func Around(sc *Scenario, suspects ...int) [][]Candidate {
	var stages [][]Candidate
	episodes := Episodes(sc.Steps)
	seen := map[Episode]bool{{0, len(sc.Steps)}: true}
	for size := 1; size < 2*len(episodes); size *= 2 {
		var stage []Candidate
		for _, position := range suspects {
			last := slices.IndexFunc(episodes, func(e Episode) bool { return position < e.To })
			if last < 0 {
				continue
			}
			first := max(0, last+1-size)
			if keep := (Episode{episodes[first].From, episodes[last].To}); !seen[keep] {
				seen[keep] = true
				stage = append(stage, Candidate{"keep only " + describe(sc.Steps[keep.From:keep.To]), sc.withSteps(sc.Steps[keep.From:keep.To])})
			}
		}
		stages = append(stages, stage)
	}
	return stages
}

// Simpler proposes changes in stages, the boldest first: whole episodes go, then
// single steps, then targets, durations, load, settings and nodes are reduced.
// Taking candidate after candidate always comes to an end.
//
// Deprecated: It is exported for sunder's own packages.
func Simpler(sc *Scenario) iter.Seq[[]Candidate] {
	return func(yield func([]Candidate) bool) {
		episodes := Episodes(sc.Steps)
		for size := len(episodes); size > 1; {
			size = (size + 1) / 2
			var stage []Candidate
			for chunk := range slices.Chunk(episodes, size) {
				stage = append(stage, sc.dropping(chunk[0].From, chunk[len(chunk)-1].To))
			}
			if !yield(numbered(stage)) {
				return
			}
		}
		for _, stage := range []func(*Scenario) []Candidate{fewerSteps, fewerTargets, shorter, lessLoad, fewerSettings, fewerNodes} {
			if !yield(numbered(stage(sc))) {
				return
			}
		}
	}
}

// numbered tells apart the same change to steps that look alike, of which a
// failure may need only one.
func numbered(stage []Candidate) []Candidate {
	total, seen := map[string]int{}, map[string]int{}
	for _, c := range stage {
		total[c.Change]++
	}
	for i, c := range stage {
		seen[c.Change]++
		if total[c.Change] > 1 {
			stage[i].Change += fmt.Sprintf(" (%d of %d alike)", seen[c.Change], total[c.Change])
		}
	}
	return stage
}

// withSteps shortens the time limit along with the steps, or the load would run
// on for as long as the whole plan took. With no steps, only the load is left to
// show anything, and the limit stays.
func (s *Scenario) withSteps(steps []Step) *Scenario {
	out := *s
	out.Steps = tidy(steps)
	if len(out.Steps) > 0 && len(out.Steps) < len(s.Steps) {
		share := s.TimeLimit.Std() / time.Duration(len(s.Steps)) * time.Duration(len(out.Steps))
		out.TimeLimit = Duration(share.Truncate(time.Second))
	}
	return &out
}

func (s *Scenario) dropping(from, to int) Candidate {
	return Candidate{"drop " + describe(s.Steps[from:to]), s.withSteps(without(s.Steps, func(i int) bool { return from <= i && i < to }))}
}

func (s *Scenario) changing(position int, step Step, change string) Candidate {
	steps := slices.Clone(s.Steps)
	steps[position] = step
	return Candidate{change + " in " + describe(s.Steps[position:position+1]), s.withSteps(steps)}
}

func (s *Scenario) editing(change string, edit func(*Scenario)) Candidate {
	out := *s
	edit(&out)
	return Candidate{change, &out}
}

func describe(steps []Step) string {
	one := func(s Step) string { return fmt.Sprintf("%q", s.Verb+": "+flow(reflect.ValueOf(s.Args))) }
	if len(steps) == 1 {
		return one(steps[0])
	}
	return fmt.Sprintf("the %d steps from %s to %s", len(steps), one(steps[0]), one(steps[len(steps)-1]))
}

func fewerSteps(sc *Scenario) []Candidate {
	var all []Candidate
	// From the end, since a late step takes no others with it.
	for i := range slices.Backward(sc.Steps) {
		all = append(all, sc.dropping(i, i+1))
	}
	if len(sc.Steps) > 1 {
		all = append(all, sc.dropping(0, len(sc.Steps)))
	}
	return all
}

func fewerTargets(sc *Scenario) []Candidate {
	var all []Candidate
	for i, step := range sc.Steps {
		for _, aim := range narrower(step.aim()) {
			if narrowed, ok := step.aimedAt(aim...); ok {
				all = append(all, sc.changing(i, narrowed, "aim at "+flow(reflect.ValueOf(aim))))
			}
		}
		for j, f := range yamlfile.Fields(reflect.ValueOf(step.Args).Elem()) {
			// A wait's conditions and durations are left to shorter.
			if f.Short || f.Value.IsZero() || step.Verb == Wait {
				continue
			}
			plainer := step
			plainer.Args = copyOf(step.Args)
			yamlfile.Fields(reflect.ValueOf(plainer.Args).Elem())[j].Value.SetZero()
			all = append(all, sc.changing(i, plainer, "leave out "+f.Key))
		}
	}
	return all
}

// narrower lists aims with fewer nodes, or with a role in place of a shape or of
// a name that ties the step to an earlier one.
func narrower(aim Targets) []Targets {
	var aims []Targets
	if len(aim) > 1 {
		for i := range aim {
			aims = append(aims, slices.Delete(slices.Clone(aim), i, i+1))
		}
	}
	if len(aim) != 1 {
		return aims
	}
	switch count, word := Split(aim[0]); {
	case count == 2:
		return []Targets{{Target(word)}}
	case count > 2:
		return []Targets{{Target(fmt.Sprintf("%d %ss", count-1, word))}}
	case slotName.MatchString(word) || slices.Contains([]string{Leader, Follower, Learner, Removed, New}, word):
		return nil
	}
	return []Targets{{Follower}, {Leader}}
}

func half(d Duration) Duration { return Duration((d.Std() / 2).Round(100 * time.Millisecond)) }

func shorter(sc *Scenario) []Candidate {
	var all []Candidate
	if sc.TimeLimit > 0 && len(sc.Steps) > 0 {
		all = append(all, sc.editing("leave out the time limit", func(s *Scenario) { s.TimeLimit = 0 }))
	}
	if limit := half(sc.TimeLimit); limit >= leastDuration {
		all = append(all, sc.editing(fmt.Sprint("lower the time limit to ", limit), func(s *Scenario) { s.TimeLimit = limit }))
	}
	for i, step := range sc.Steps {
		try := func(change string, edit func(*Step)) {
			changed := step
			edit(&changed)
			all = append(all, sc.changing(i, changed, change))
		}
		if step.When != nil {
			try("do not wait", func(s *Step) { s.When = nil })
		}
		if step.When != nil && half(step.When.Delay) >= leastDuration {
			when := *step.When
			when.Delay = half(when.Delay)
			try(fmt.Sprint("wait only ", when.Delay), func(s *Step) { s.When = &when })
		}
		if length := half(step.For); length >= leastDuration {
			try(fmt.Sprint("last only ", length), func(s *Step) { s.For = length })
		}
		if wait, ok := step.Args.(*Trigger); ok && half(wait.Delay) >= leastDuration {
			brief := *wait
			brief.Delay = half(wait.Delay)
			try(fmt.Sprint("pause only ", brief.Delay), func(s *Step) { s.Args = &brief })
		}
	}
	return all
}

func lessLoad(sc *Scenario) []Candidate {
	if slices.Equal(sc.Workload, []Word{None}) {
		return nil
	}
	all := []Candidate{sc.editing("run no workload", func(s *Scenario) { s.Workload, s.Rate, s.Concurrency = []Word{None}, nil, 0 })}
	for i, name := range sc.Workload {
		if len(sc.Workload) > 1 {
			rest := slices.Delete(slices.Clone(sc.Workload), i, i+1)
			all = append(all, sc.editing("leave out the workload "+string(name), func(s *Scenario) { s.Workload = rest }))
		}
	}
	if clients := sc.Concurrency / 2; clients >= leastConcurrency {
		all = append(all, sc.editing(fmt.Sprintf("use %d clients", clients), func(s *Scenario) { s.Concurrency = clients }))
	}
	if sc.Rate != nil && *sc.Rate/2 >= leastRate {
		rate := *sc.Rate / 2
		all = append(all, sc.editing(fmt.Sprint("lower the rate to ", rate), func(s *Scenario) { s.Rate = &rate }))
	}
	return all
}

func fewerSettings(sc *Scenario) []Candidate {
	var all []Candidate
	for _, key := range slices.Sorted(maps.Keys(sc.Set)) {
		all = append(all, sc.editing("leave out the setting "+key, func(s *Scenario) {
			s.Set = maps.Clone(s.Set)
			delete(s.Set, key)
		}))
	}
	return all
}

func fewerNodes(sc *Scenario) []Candidate {
	var all []Candidate
	for _, kind := range slices.Sorted(maps.Keys(sc.Nodes)) {
		// Two at once keeps an odd cluster odd.
		for _, count := range []int{sc.Nodes[kind] - 2, sc.Nodes[kind] - 1} {
			if count < 0 || count == 0 && len(sc.Nodes) == 1 {
				continue
			}
			nodes := maps.Clone(sc.Nodes)
			nodes[kind] = count
			all = append(all, sc.editing("start with nodes: "+nodes.flow(), func(s *Scenario) { s.Nodes = nodes }))
		}
	}
	return all
}
