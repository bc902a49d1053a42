// Package spacetest gives the tests of a guided search a space of plans for a real system. It starts no server.
package spacetest

import (
	"bytes"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// New returns a space with every workload that fits the system, and the faults that the words select.
func New(system systems.System, words ...plan.Word) *mutate.Space {
	o := harness.Options{Systems: []systems.System{system}}
	s := &mutate.Space{Base: &plan.Scenario{System: system.Name}, Kinds: o.Kinds(), Variations: plan.Settings{}, Pace: system.Pace}
	s.Sizes = []plan.Nodes{{"": 3}, {"": 3}, {"": 5}, {"": 1}}
	s.Prepare = func(sc *plan.Scenario, faults []plan.Word) (*plan.Scenario, error) {
		with := o
		with.Faults = faults
		job, err := harness.Resolve(sc, with)
		if err != nil {
			return nil, err
		}
		return job.Scenario, nil
	}
	for _, k := range s.Kinds {
		for _, word := range words {
			if k.SelectedBy(word) {
				s.Families = append(s.Families, []plan.Word{plan.Word(k.Verb)})
				break
			}
		}
	}
	for _, w := range o.AllWorkloads() {
		if _, err := s.Prepare(&plan.Scenario{System: system.Name, Workload: []plan.Word{plan.Word(w.Name)}}, nil); err == nil {
			s.Workloads = append(s.Workloads, plan.Word(w.Name))
		}
	}
	for _, v := range system.Variations {
		s.Variations[v.Key] = v.Value
	}
	return s
}

// Parse reads a scenario.
func Parse(t testing.TB, s *mutate.Space, text []byte) *plan.Scenario {
	t.Helper()
	sc, err := plan.Parse("test.yaml", bytes.NewReader(text), s.Kinds)
	expect.NoError(t, err)
	return sc
}
