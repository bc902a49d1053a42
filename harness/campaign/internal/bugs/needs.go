package bugs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Needs are what a plan is made of, without order, targets or times. They are sorted, and each is
// a few words, such as "step join", "with join role learner" or "workload set".
type Needs []string

// The first word of each kind of need.
const (
	step     = "step "
	with     = "with "
	at       = "at "
	workload = "workload "
	setting  = "setting "
	// alone counts as a fault: with no peer to repair it, a node shows other bugs.
	alone = "a single node"
)

// NeedsOf lists what a scenario is made of.
func NeedsOf(sc *plan.Scenario, space *mutate.Space) Needs {
	var needs Needs
	for _, w := range sc.Workload {
		if w != plan.None {
			needs = append(needs, workload+string(w))
		}
	}
	for key := range sc.Set {
		if _, fixed := space.Base.Set[key]; !fixed {
			needs = append(needs, setting+key)
		}
	}
	if mutate.Count(sc.Nodes) == 1 {
		needs = append(needs, alone)
	}
	for _, s := range sc.Steps {
		if space.IsFault(s) {
			needs = append(append(needs, step+s.Verb), choices(s, sc.Steps)...)
		}
		if function := space.Function(s); function != "" {
			needs = append(needs, at+symbols.Short(function))
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
}

// choices lists the arguments of a step that are words, other than its aim, and the switches that are on.
func choices(s plan.Step, all []plan.Step) (needs Needs) {
	for _, f := range yamlfile.Fields(reflect.ValueOf(s.Args).Elem()) {
		if on, isSwitch := f.Value.Interface().(bool); isSwitch && on {
			needs = append(needs, fmt.Sprint(with, s.Verb, " ", f.Key))
		}
		word, isWord := f.Value.Interface().(plan.Word)
		if !isWord || word == "" || f.Short {
			continue
		}
		if slices.ContainsFunc(all, func(other plan.Step) bool { return other.As == word || other.ID == word }) {
			word = "of an earlier step"
		}
		needs = append(needs, fmt.Sprint(with, s.Verb, " ", f.Key, " ", word))
	}
	return needs
}

// Pairs lists every two of the needs, and each with itself. It leaves out crash points, which are nearly always new.
func (n Needs) Pairs() (pairs [][2]string) {
	n = n.only(step, with, workload, setting, alone)
	for i, need := range n {
		for _, other := range n[i:] {
			pairs = append(pairs, [2]string{need, other})
		}
	}
	return pairs
}

// Steps lists the verbs and their options.
func (n Needs) Steps() Needs { return n.only(step, with) }

// Conditions lists the verbs, their options and the settings.
func (n Needs) Conditions() Needs { return n.only(step, with, setting) }

// Workloads lists those that are needed.
func (n Needs) Workloads() (names []plan.Word) {
	for _, need := range n.only(workload) {
		names = append(names, plan.Word(strings.TrimPrefix(need, workload)))
	}
	return names
}

// Within reports whether others has all of these needs.
func (n Needs) Within(others Needs) bool {
	return !slices.ContainsFunc(n, func(need string) bool { return !slices.Contains(others, need) })
}

func (n Needs) only(prefixes ...string) Needs {
	return slices.DeleteFunc(slices.Clone(n), func(need string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(need, prefix) })
	})
}

func (n Needs) faults() Needs { return n.only(step, alone) }

// SameFaults reports whether both have steps, and of the same verbs on the same kind of cluster.
func (n Needs) SameFaults(others Needs) bool {
	return len(n.only(step)) > 0 && slices.Equal(n.faults(), others.faults())
}

// core is what a bug surely needs: its faults, or else its workloads. The rest may have been left by
// a shrinking that was cut short, or be one of many ways, as a crash point often is.
func (n Needs) core() Needs {
	if len(n.only(step)) > 0 {
		return n.faults()
	}
	return n.only(workload, alone)
}

// Fewer reports whether these needs are a part of the others that is worth a try: one that
// lacks more than an argument of a step.
func (n Needs) Fewer(others Needs) bool {
	return n.Within(others) && !others.only(step, at, workload, setting, alone).Within(n)
}
