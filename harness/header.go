package harness

import (
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// rules are the adapter's, with the window that the plan needs.
func (j *Job) rules() history.Rules {
	rules := j.adapter.Rules()
	if steady, ok := j.adapter.(systems.Steady); ok && !j.layout.ChangesMembers {
		rules.Window = steady.SteadyWindow()
	}
	return rules
}

func (j *Job) header(name string, programs *programs) history.Header {
	sc := j.Scenario
	h := history.Header{
		Run: name, Sunder: cluster.Version(), System: j.system.Name, Runtime: j.options.Runtime.Name(),
		Scenario: sc.Name, Seed: *sc.Seed, Nodes: j.layout.Names(), Rules: j.rules(), Require: sc.Require,
		Secure: j.tailoring.Secure, Config: j.configuration(),
		Edition: history.Edition, Operations: map[string][]history.Func{},
		NoSpare: j.noSpare, Strict: !sc.MaySkip, MaxOutage: sc.MaxOutage.Std(),
	}
	h.Rules.Consistency = j.consistency()
	if groups := j.system.Groups(); len(groups) > 1 {
		h.Rules.Groups = groups
	}
	for _, kind := range j.system.Kinds {
		if !j.system.Role(kind).TakesClients {
			h.Clientless = append(h.Clientless, kind)
		}
	}
	if programs != nil {
		h.Servers = programs.servers
	}
	if limited, ok := j.adapter.(systems.Limited); ok {
		h.Limits = limited.Limits()
	}
	for _, w := range j.workloads {
		h.Workloads = append(h.Workloads, w.Name)
		h.Operations[w.Name] = append([]history.Func{}, w.Operations...)
	}
	return h
}
