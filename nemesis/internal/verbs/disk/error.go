package disk

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Error is the verb "disk-error".
var Error = plan.Kind{
	Verb:   "disk-error",
	Doc:    "fail the syncs of servers with EIO; the heal starts those that exited",
	New:    func() plan.Args { return &diskError{} },
	Parts:  members.Parts,
	Lasts:  true,
	Effect: history.DiskFailing,
	Groups: []string{diskGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(tracking...) {
			return nil
		}
		return []plan.Step{{Args: &diskError{steps.On(steps.DrawTarget(d))}, For: d.Length()}}
	},
}

type diskError struct{ steps.OnNodes }

func (a *diskError) Check(s *plan.Scope) error { return cmp.Or(s.Targets(a.Nodes), needTracking(s, 0)) }

func (a *diskError) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	s.Begin("fail the syncs of "+chosen.String(), chosen...)
	// To stop is the right answer to a failed sync.
	for _, nd := range chosen {
		nd.HoldPermit(s.ID(), "its syncs failed")
	}
	return disturbSyncs(ctx, s, cluster.SyncFault{Fail: true}, members.EndPermit)
}
