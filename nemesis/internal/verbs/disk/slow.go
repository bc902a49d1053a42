package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Slow is the verb "slow-disk".
var Slow = plan.Kind{
	Verb:   "slow-disk",
	Doc:    "make the syncs of servers late, or hang until the heal",
	New:    func() plan.Args { return &slowDisk{} },
	Lasts:  true,
	Effect: history.DiskSlowed,
	Groups: []string{diskGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(tracking...) {
			return nil
		}
		by := plan.Pick(d, 0, 20*time.Millisecond, 200*time.Millisecond, 2*time.Second)
		return []plan.Step{{Args: &slowDisk{steps.On(steps.DrawTarget(d)), plan.Duration(by), by == 0}, For: d.Length()}}
	},
}

type slowDisk struct {
	steps.OnNodes
	By   plan.Duration `yaml:"by"`
	Hang bool          `yaml:"hang"`
}

func (a *slowDisk) Check(s *plan.Scope) error {
	if a.Hang && a.By != 0 {
		return errors.New(`a sync is either late or hangs: give "by" or "hang"`)
	}
	return cmp.Or(s.Targets(a.Nodes), needTracking(s, 0))
}

func (a *slowDisk) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	if a.Hang {
		s.Begin("let the syncs of "+chosen.String()+" hang", chosen...)
		return disturbSyncs(ctx, s, cluster.SyncFault{Hang: true}, nil)
	}
	by := cmp.Or(a.By.Std(), 500*time.Millisecond)
	s.Begin(fmt.Sprintf("delay each sync of %s by %v", chosen, by), chosen...)
	return disturbSyncs(ctx, s, cluster.SyncFault{Delay: by}, nil)
}
