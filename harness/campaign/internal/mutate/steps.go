package mutate

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// leastGap keeps the delay that marks the beginning of an episode.
const leastGap = plan.Duration(10 * time.Millisecond)

// clone returns a plan whose steps share nothing with the original's.
func (s *Space) clone(p Plan) Plan {
	steps := plan.Scenario{System: "any", Steps: p.Scenario.Steps}
	read, err := plan.Parse("", bytes.NewReader(steps.Marshal()), s.Kinds)
	if err != nil {
		panic(fmt.Sprint("a scenario cannot be read back: ", err))
	}
	sc := *p.Scenario
	sc.Steps = read.Steps
	return Plan{Scenario: &sc, Faults: slices.Clone(p.Faults), Points: p.Points}
}

// episodes splits steps into those that were drawn together. The generator begins each with
// a delay. Crash points need nothing of each other, and a row of them counts as one episode.
func (s *Space) episodes(steps []plan.Step) (episodes []plan.Episode) {
	for _, e := range plan.Episodes(steps) {
		first := steps[e.From]
		if len(episodes) == 0 || first.When != nil && first.When.Delay > 0 {
			episodes = append(episodes, e)
		}
		episodes[len(episodes)-1].To = e.To
	}
	return episodes
}

// field returns a step's argument with a key, or the zero Value.
func field(args plan.Args, key string) reflect.Value {
	for _, f := range yamlfile.Fields(reflect.ValueOf(args).Elem()) {
		if f.Key == key {
			return f.Value
		}
	}
	return reflect.Value{}
}

// aim returns the bare argument of a step, if that names just one target.
func aim(step plan.Step) (target *plan.Target, takesSeveral bool) {
	for _, f := range yamlfile.Fields(reflect.ValueOf(step.Args).Elem()) {
		if !f.Short {
			continue
		}
		switch value := f.Value.Addr().Interface().(type) {
		case *plan.Target:
			return value, false
		case *plan.Targets:
			if len(*value) == 1 {
				return &(*value)[0], true
			}
		}
	}
	return nil, false
}

// looseAim returns the aim of a step that goes for one member, and for no particular one.
func looseAim(step plan.Step) *plan.Target {
	target, _ := aim(step)
	if target == nil || !slices.Contains([]plan.Target{plan.Leader, plan.Follower, plan.Any}, *target) {
		return nil
	}
	return target
}

// unused returns a word that is no step's ID or name.
func unused(prefix string, steps []plan.Step) plan.Word {
	for n := 1; ; n++ {
		word := plan.Word(fmt.Sprint(prefix, n))
		if !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.ID == word || s.As == word }) {
			return word
		}
	}
}

// label gives the step at a position an ID and a name, where it has none.
func label(steps []plan.Step, position int) (id, name plan.Word) {
	step := &steps[position]
	if step.ID == "" {
		step.ID = unused("e", steps)
	}
	if step.As == "" {
		step.As = unused("node", steps)
	}
	return step.ID, step.As
}

var nameText = regexp.MustCompile(`[a-z][a-z0-9_]*(-[a-z0-9_]+)*`)

// renamed changes the IDs and names in steps to ones that the others do not use.
func renamed(steps, others []plan.Step) []plan.Step {
	taken, fresh := slices.Concat(steps, others), map[string]string{}
	for _, step := range steps {
		for _, old := range []struct {
			word   plan.Word
			prefix string
		}{{step.ID, "e"}, {step.As, "node"}} {
			if old.word != "" && fresh[string(old.word)] == "" {
				word := unused(old.prefix, taken)
				taken, fresh[string(old.word)] = append(taken, plan.Step{ID: word}), string(word)
			}
		}
	}
	rename := func(name string) string {
		if fresh[name] != "" {
			return fresh[name]
		}
		return name
	}
	for i := range steps {
		for _, v := range []any{&steps[i], steps[i].Args} {
			eachWord(reflect.ValueOf(v), func(word reflect.Value) { word.SetString(nameText.ReplaceAllStringFunc(word.String(), rename)) })
		}
	}
	return steps
}

func eachWord(v reflect.Value, visit func(reflect.Value)) {
	switch {
	case v.Type() == reflect.TypeFor[plan.Word]():
		visit(v)
	case v.Kind() == reflect.Pointer && !v.IsNil():
		eachWord(v.Elem(), visit)
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			eachWord(v.Index(i), visit)
		}
	case v.Kind() == reflect.Struct:
		for _, f := range yamlfile.Fields(v) {
			eachWord(f.Value, visit)
		}
	}
}

// anyStep returns the position of a step that passes a test.
func (m *Mutator) anyStep(steps []plan.Step, test func(plan.Step, plan.Kind) bool) (int, bool) {
	for _, i := range m.Rand.Perm(len(steps)) {
		if test(steps[i], m.Kind(steps[i].Verb)) {
			return i, true
		}
	}
	return 0, false
}

// isPlainFault holds for a step that breaks something and is over when it ends, so that others can be set around it.
func isPlainFault(step plan.Step, kind plan.Kind) bool {
	return (kind.Changes || step.For > 0) && !step.Background && kind.Effect != history.PointArmed
}

func waitFor(id plan.Word) plan.Step {
	return plan.Step{Verb: plan.Wait, Args: &plan.Trigger{After: id}}
}
