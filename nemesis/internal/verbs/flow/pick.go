package flow

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Pick is the verb "pick".
var Pick = plan.Kind{
	Verb: "pick",
	Doc:  `choose nodes and do nothing to them, so that "as" can name them for later steps`,
	New:  func() plan.Args { return &pick{} },
}

type pick struct{ steps.OnNodes }

func (p *pick) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, p.Nodes)
	if err == nil {
		s.Begin("pick "+chosen.String(), chosen...)
	}
	return err
}
