package disk

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

// disturbSyncs carries out a fault on syncs that has begun. It returns once each node has
// made a sync that met the fault, since until then the fault has done nothing. The heal calls
// afterwards, if it is not nil, for each node.
func disturbSyncs(ctx context.Context, s *steps.Step, fault cluster.SyncFault, afterwards func(context.Context, *steps.Step, *nodes.Node) error) error {
	fault.ID = s.ID()
	s.Lasts(steps.Fault{
		HealText: "mend the disk of " + s.Nodes.String(),
		Undo: func(ctx context.Context, heal *steps.Step) error {
			return heal.ProbeEach(func(nd *nodes.Node) (string, error) {
				met, err := nd.CountSyncs(ctx, fault.ID)
				err = errors.Join(err, nd.EndSyncFault(ctx, fault.ID))
				if err == nil && afterwards != nil {
					err = afterwards(ctx, heal, nd)
				}
				return fmt.Sprintf("the fault met %s of %s", text.Plural(met, "sync"), nd.Slot), err
			})
		},
	})
	return s.Probed("a sync has met the fault", steps.Each(s.Nodes, func(nd *nodes.Node) error {
		if err := nd.BeginSyncFault(ctx, fault); err != nil {
			return err
		}
		var failed error
		bound := s.Cluster.Rules.Deadline / 3
		met, err := pause.Until(ctx, bound, func() bool {
			var count int
			count, failed = nd.CountSyncs(ctx, fault.ID)
			return failed != nil || count > 0
		})
		if err == nil && !met {
			err = steps.Skip("%s made no sync within %v", nd.Slot, bound)
		}
		return errors.Join(failed, err)
	}))
}
