package disk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	filling = plan.Ability(cluster.Filling)
	// defaultDisk holds etcd's five logs of 64 MB, the one that it prepares, and its database.
	defaultDisk quantity.Size = 512 << 20
	leastDisk   quantity.Size = 1 << 20
)

// Full is the verb "disk-full".
var Full = plan.Kind{
	Verb:   "disk-full",
	Doc:    "leave servers no room in their data directory; the heal frees it, and starts those that exited",
	New:    func() plan.Args { return &diskFull{} },
	Parts:  members.Parts,
	Lasts:  true,
	Effect: history.DiskFull,
	Groups: []string{diskGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(filling) {
			return nil
		}
		return []plan.Step{{Args: &diskFull{OnNodes: steps.On(steps.DrawTarget(d))}, For: d.Length()}}
	},
}

type diskFull struct {
	steps.OnNodes
	// Size is that of every node's data directory, for the whole run.
	Size quantity.Size `yaml:"size"`
}

func (a *diskFull) Check(s *plan.Scope) error {
	if a.Size != 0 && (a.Size < leastDisk || a.Size > cluster.MaxDataSize) {
		return fmt.Errorf(`"size" is %v to %v, all of which is taken from memory`, leastDisk, quantity.Size(cluster.MaxDataSize))
	}
	s.LimitData(int64(cmp.Or(a.Size, defaultDisk)))
	return cmp.Or(s.Targets(a.Nodes), s.Need(filling))
}

func (a *diskFull) Apply(ctx context.Context, s *steps.Step) error {
	named, err := s.Resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(named), func(nd *nodes.Node) bool { return !nd.ClaimDisk(s.ID()) })
	if len(chosen) == 0 {
		return steps.Skip("the disk of %s is full already", named)
	}
	s.Begin("fill the disk of "+chosen.String(), chosen...)
	s.Lasts(steps.Fault{
		HealText: "free the disk of " + chosen.String(),
		Undo: func(ctx context.Context, heal *steps.Step) error {
			return heal.Probed("a write succeeds", steps.Each(chosen, func(nd *nodes.Node) error { return free(ctx, heal, nd) }))
		},
	})
	return s.ProbeEach(func(nd *nodes.Node) (string, error) {
		taken, err := nd.FillDisk(ctx)
		return fmt.Sprintf("a write on %s is refused, after %d MiB were taken", nd.Slot, taken>>20), err
	})
}

func free(ctx context.Context, heal *steps.Step, nd *nodes.Node) error {
	if err := nd.FreeDisk(ctx); err != nil {
		return err
	}
	return members.EndPermit(ctx, heal, nd)
}
