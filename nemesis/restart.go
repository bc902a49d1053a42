package nemesis

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

var restartKind = plan.Kind{
	Verb:   "restart",
	Doc:    "stop servers and start them again, each of name, member-id, address and data kept, renewed or taken from another node",
	New:    func() plan.Args { return &restart{} },
	Harms:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &restart{onNodes: onNodes{victim(d)}, By: plan.Pick[plan.Word](d, "", "kill")}}}
	},
}

type restart struct {
	onNodes
	// By is "stop", the default, or "kill".
	By plan.Word `yaml:"by"`
	// Down is how long the nodes stay down.
	Down plan.Duration `yaml:"down" empty:"ok"`
	identitySpec
}

func (r *restart) Check(s *plan.Scope) error {
	return cmp.Or(s.Targets(r.Nodes), plan.Optional("way to stop", r.By, "stop", "kill"), r.check(s, false))
}

func (r *restart) apply(ctx context.Context, s *step) error {
	nodes, err := s.resolve(ctx, r.Nodes)
	if err != nil {
		return err
	}
	rec, err := r.resolve(ctx, s, nodes)
	if err != nil {
		return err
	}
	text, halt := "restart ", stopTask
	if r.By == "kill" {
		text, halt = "kill and restart ", killTask
	}
	return s.remake(ctx, text+list(nodes)+rec.suffix(), nodes, rec, halt, sleepTask(r.Down.Std()))
}

var startKind = plan.Kind{
	Verb: "start",
	Doc:  `start stopped nodes, or "new" ones, with the same choices as restart`,
	New:  func() plan.Args { return &start{} },
}

type start struct {
	onNodes
	identitySpec
}

func (a *start) Check(s *plan.Scope) error {
	if len(a.Nodes) == 1 {
		if count, word := plan.Split(a.Nodes[0]); word == plan.New {
			return cmp.Or(s.Spares(count), a.check(s, true))
		}
	}
	if slices.Contains(a.Nodes, plan.New) {
		return errors.New(`"new" stands alone: write "2 new" for several`)
	}
	return cmp.Or(s.Targets(a.Nodes), a.check(s, false))
}

func (a *start) apply(ctx context.Context, s *step) (err error) {
	nodes := s.spares
	if len(nodes) == 0 {
		if nodes, err = s.resolve(ctx, a.Nodes); err != nil {
			return err
		}
	}
	return s.startAs(ctx, nodes, &a.identitySpec)
}

func (s *step) startAs(ctx context.Context, nodes []*node, m *identitySpec) error {
	for _, nd := range nodes {
		// A plain start also mends a node of which one process was killed.
		if st := nd.get(); st.whole() || st.running() && *m != (identitySpec{}) {
			return skip("%s is running already", nd.slot)
		}
	}
	r, err := m.resolve(ctx, s, nodes)
	if err != nil {
		return err
	}
	return s.remake(ctx, "start "+list(nodes)+r.suffix(), nodes, r)
}

var rollingRestartKind = plan.Kind{
	Verb:    "rolling-restart",
	Doc:     "restart members one at a time, each once the last serves again, optionally on another version",
	New:     func() plan.Args { return &rollingRestart{} },
	Changes: true,
	Groups:  []string{membershipGroup},
	Generate: func(*plan.Draft) []plan.Step {
		return []plan.Step{{Args: &rollingRestart{Nodes: plan.Targets{plan.All}}}}
	},
}

type rollingRestart struct {
	Nodes   plan.Targets `yaml:"nodes" short:"true"`
	Version string       `yaml:"version" empty:"no"`
}

func (r *rollingRestart) Check(s *plan.Scope) error {
	return cmp.Or(s.Optional(r.Nodes...), s.UseVersion(&r.Version))
}

func (r *rollingRestart) apply(ctx context.Context, s *step) error {
	targets := r.Nodes
	if len(targets) == 0 {
		targets = plan.Targets{plan.All}
	}
	nodes, err := s.members(ctx, onNodes{targets})
	if err != nil {
		return err
	}
	rec := recipe{version: r.Version}
	s.begin("restart "+list(nodes)+" in turn"+rec.suffix(), nodes...)
	for _, nd := range nodes {
		if err := s.carryOut(ctx, nd, slices.Concat([]task{stopTask}, rec.tasks(s.n, nd), []task{awaitTask})...); err != nil {
			return err
		}
	}
	return s.probed("each node served again", nil)
}
