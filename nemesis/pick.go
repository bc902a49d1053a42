package nemesis

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/plan"
)

var pickKind = plan.Kind{
	Verb: "pick",
	Doc:  `choose nodes and do nothing to them, so that "as" can name them for later steps`,
	New:  func() plan.Args { return &pick{} },
}

type pick struct{ onNodes }

func (p *pick) apply(ctx context.Context, s *step) error {
	nodes, err := s.resolve(ctx, p.Nodes)
	if err == nil {
		s.begin("pick "+list(nodes), nodes...)
	}
	return err
}
