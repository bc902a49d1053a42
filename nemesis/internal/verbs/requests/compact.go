package requests

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// Compact is the verb "compact".
var Compact = plan.Kind{
	Verb:     "compact",
	Doc:      "discard the revisions before that of an earlier step",
	New:      func() plan.Args { return &compact{} },
	Required: true,
}

type compact struct {
	// At is the step whose revision becomes the oldest.
	At plan.Word `yaml:"at" short:"true"`
	request
}

func (c *compact) Check(s *plan.Scope) error {
	if c.At == "" {
		return errors.New("name the step at whose revision to compact")
	}
	return c.check(s, c.At)
}

func (c *compact) Apply(ctx context.Context, s *steps.Step) error {
	at, err := scriptOf(s.Runner).revision(c.At)
	if err != nil {
		return err
	}
	return c.send(ctx, s, fmt.Sprint("compact at revision ", at), func(session *workloads.Session) history.Op { return session.Compact(ctx, at) })
}
