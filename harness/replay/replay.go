// Package replay reads a finished run so that its plan can be run again.
//
// A plan names roles, such as "leader", and a second run may give a role to
// another node. That is usually what is wanted, since bugs follow roles. For one
// that follows a node, a plan can be pinned to the nodes that the first run chose.
package replay

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// Run is a run that has been saved.
type Run struct {
	Dir      string
	Scenario *plan.Scenario
	History  *history.History
}

// Open reads the run folder at path, whose plan may use faults of your own.
func Open(path string, own ...nemesis.Fault) (*Run, error) {
	folder, err := results.Open(path)
	if err != nil {
		return nil, err
	}
	saved, err := folder.Scenario()
	if err != nil {
		return nil, fmt.Errorf("the run has no plan: %w", err)
	}
	r := &Run{Dir: folder.Dir}
	r.Scenario, err = plan.Parse(filepath.Join(folder.Dir, "scenario.yaml"), bytes.NewReader(saved), nemesis.Kinds(own...))
	if err != nil {
		return nil, err
	}
	r.History, err = folder.History()
	return r, err
}

// Pinned returns the plan with each step aimed at the nodes that it chose in
// this run, and how many steps that changed.
func (r *Run) Pinned() (*plan.Scenario, int) {
	chosen, started := map[int][]string{}, map[string]bool{}
	for _, e := range r.History.Events {
		if e.Identity != nil {
			started[e.Identity.Node] = true
		}
		if position, ok := begins(e); ok {
			// A step also records the spares that it fills, which no role chose.
			chosen[position] = slices.DeleteFunc(slices.Clone(e.Step.Nodes), func(node string) bool { return !started[node] })
		}
	}
	return r.Scenario.Pinned(chosen)
}

// Suspects returns the positions, from 0, of the plan's steps that are likeliest
// to have caused a finding: the last one in its evidence, and those that began
// last before its interval began and before it ended.
func (r *Run) Suspects(f checkers.Finding) []int {
	var suspects []int
	// An eventual property's interval begins at the heal, long after the cause.
	for _, i := range slices.Sorted(slices.Values(f.Evidence)) {
		if events := r.History.Events; i >= 0 && i < len(events) && events[i].Step != nil && events[i].Step.Plan > 0 {
			suspects = []int{events[i].Step.Plan - 1}
		}
	}
	for _, moment := range []time.Duration{f.From, f.To} {
		last := -1
		for _, e := range r.History.Events {
			if position, ok := begins(e); ok && e.Time <= moment {
				last = position
			}
		}
		if last >= 0 && !slices.Contains(suspects, last) {
			suspects = append(suspects, last)
		}
	}
	return suspects
}

func begins(e history.Event) (position int, ok bool) {
	s := e.Step
	if s == nil || s.Plan == 0 || s.Parent != 0 || s.Outcome != history.Begin {
		return 0, false
	}
	return s.Plan - 1, true
}

// Rate is how often a signature showed.
type Rate struct {
	Shown int `json:"shown"`
	Runs  int `json:"runs"`
}

// Count adds a run. One that neither showed the signature nor came to a
// conclusion says nothing about the rate, and is left out.
func (r *Rate) Count(j checkers.Judgement, signature string) {
	switch {
	case Shows(j, signature):
		r.Shown++
		r.Runs++
	case Conclusive(j.Verdict):
		r.Runs++
	}
}

func (r Rate) String() string { return fmt.Sprintf("%d of %d", r.Shown, r.Runs) }

// Shows reports whether a run has a finding with the signature, or the fingerprint.
// The symptom of another finding does not count, since it has another cause.
func Shows(j checkers.Judgement, signature string) bool {
	return slices.ContainsFunc(j.Findings, func(f checkers.Finding) bool { return f.Is(signature) && f.FollowsFrom == "" })
}

// Conclusive reports whether a verdict says something about the system.
func Conclusive(v checkers.Verdict) bool { return v == checkers.Pass || v == checkers.Violation }
