package nemesis

import (
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var killKind = plan.Kind{
	Verb:   "kill",
	Doc:    "kill servers with SIGKILL; the heal starts them again",
	New:    func() plan.Args { return &kill{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		targets := victim(d)
		// Killing every node at once is what tests recovery from disk.
		if d.Rand.IntN(5) == 0 {
			targets = plan.Targets{plan.Pick[plan.Target](d, plan.Majority, plan.All)}
		}
		return []plan.Step{{Args: &kill{onProcesses{onNodes: onNodes{targets}}}, For: d.Length()}}
	},
}

var stopKind = plan.Kind{
	Verb:   "stop",
	Doc:    "stop servers with SIGTERM, and SIGKILL after 30 s; the heal starts them again",
	New:    func() plan.Args { return &stop{} },
	Lasts:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &stop{wholeVictim(d)}, For: d.Length()}}
	},
}

// onNodes is the argument that most verbs share.
type onNodes struct {
	Nodes plan.Targets `yaml:"nodes" short:"true"`
}

func (o *onNodes) Check(s *plan.Scope) error { return s.Targets(o.Nodes) }

type kill struct{ onProcesses }

func (k *kill) apply(ctx context.Context, s *step) error { return k.takeDown(ctx, s, cluster.Kill) }

type stop struct{ onProcesses }

func (k *stop) apply(ctx context.Context, s *step) error { return k.takeDown(ctx, s, cluster.Term) }

// takeDown also takes what another kill or stop holds down, which then stays down until both have ended.
func (o *onProcesses) takeDown(ctx context.Context, s *step, sig cluster.Signal) error {
	nodes, err := o.having(ctx, s, func(st state, process string) bool {
		return st.runs(process) || st.keptDown(process) || st.restartDue
	})
	if err != nil {
		return err
	}
	aim := o.aim(s, nodes)
	s.begin(s.rec.Verb+" "+aim, nodes...)
	return s.imposeOnAll(ctx, sig, "start "+aim+" again", "the processes are gone", "the servers are running")
}

// probed records how the step's effect was confirmed, unless it failed.
func (s *step) probed(how string, err error) error {
	if err == nil {
		s.rec.Probe = how
	}
	return err
}
