package requests

import (
	"context"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// Defragment is the verb "defragment".
var Defragment = plan.Kind{
	Verb:     "defragment",
	Doc:      "have a member rewrite its files",
	New:      func() plan.Args { return &defragment{} },
	Effect:   history.NodeBusy,
	Required: true,
}

type defragment struct {
	Node    plan.Target `yaml:"node" short:"true"`
	MayFail bool        `yaml:"may-fail"`
}

func (d *defragment) request() *request { return &request{Via: d.Node, MayFail: d.MayFail} }

func (d *defragment) Check(s *plan.Scope) error { return d.request().check(s) }

func (d *defragment) Apply(ctx context.Context, s *steps.Step) error {
	return d.request().send(ctx, s, "defragment", func(session *workloads.Session) history.Op { return session.Defragment(ctx) })
}
