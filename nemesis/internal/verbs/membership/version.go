package membership

import (
	"context"
	"errors"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Upgrade and Downgrade are the verbs "upgrade" and "downgrade".
var (
	Upgrade   = versionKind("upgrade", "restart members that run an older version on a newer one, one at a time")
	Downgrade = versionKind("downgrade", "take members back to an older version, one at a time, once the cluster has agreed to it")
)

func versionKind(verb, doc string) plan.Kind {
	return plan.Kind{Verb: verb, Doc: doc, New: func() plan.Args { return &VersionChange{} }, Parts: members.Parts, Changes: true, Required: true}
}

// VersionChange is the argument of both. It names no nodes, so that it also reaches
// those that have joined or been replaced since the plan was written.
type VersionChange struct {
	To members.Version `yaml:"to" short:"true"`
	// Count is how many members change. Without it, all that are left do.
	Count int `yaml:"count"`
}

// Check implements [plan.Args].
func (c *VersionChange) Check(s *plan.Scope) error {
	switch {
	case c.To == "":
		return errors.New(`"to" must name a version`)
	case c.Count < 0:
		return errors.New(`"count" cannot be negative`)
	}
	return c.To.Check(s)
}

// Apply implements [steps.Action].
func (c *VersionChange) Apply(ctx context.Context, s *steps.Step) error {
	return members.ChangeVersion(ctx, s, string(c.To), c.Count)
}
