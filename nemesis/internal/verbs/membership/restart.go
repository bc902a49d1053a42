package membership

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Restart is the verb "restart".
var Restart = plan.Kind{
	Verb:   "restart",
	Doc:    "stop servers and start them again, each of name, member-id, address and data kept, renewed or taken from another node",
	New:    func() plan.Args { return &restart{} },
	Parts:  members.Parts,
	Harms:  true,
	Groups: []string{plan.Default},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &restart{OnNodes: steps.On(steps.DrawTarget(d)), By: plan.Pick[plan.Word](d, "", "kill")}}}
	},
}

type restart struct {
	steps.OnNodes
	// By is "stop", the default, or "kill".
	By plan.Word `yaml:"by"`
	// Down is how long the nodes stay down.
	Down plan.Duration `yaml:"down" empty:"ok"`
	members.IdentitySpec
}

func (r *restart) Check(s *plan.Scope) error {
	return cmp.Or(s.Targets(r.Nodes), plan.Optional("way to stop", r.By, "stop", "kill"), r.CheckIdentity(s, false))
}

func (r *restart) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, r.Nodes)
	if err != nil {
		return err
	}
	id, err := r.ResolveIdentity(ctx, s, chosen)
	if err != nil {
		return err
	}
	text, halt := "restart ", members.Stop
	if r.By == "kill" {
		text, halt = "kill and restart ", members.Kill
	}
	return id.StartAll(ctx, s, text+chosen.String()+id.Suffix(), chosen, halt, members.Sleep(r.Down.Std()))
}
