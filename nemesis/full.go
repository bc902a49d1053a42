package nemesis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const (
	filling = plan.Ability(cluster.Filling)
	// defaultDisk holds etcd's five logs of 64 MB, the one that it prepares, and its database.
	defaultDisk size = 512 << 20
	leastDisk   size = 1 << 20
)

var diskFullKind = plan.Kind{
	Verb:   "disk-full",
	Doc:    "leave servers no room in their data directory; the heal frees it, and starts those that exited",
	New:    func() plan.Args { return &diskFull{} },
	Lasts:  true,
	Groups: []string{diskGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(filling) {
			return nil
		}
		return []plan.Step{{Args: &diskFull{onNodes: onNodes{victim(d)}}, For: d.Length()}}
	},
}

type diskFull struct {
	onNodes
	// Size is that of every node's data directory, for the whole run.
	Size size `yaml:"size"`
}

func (a *diskFull) Check(s *plan.Scope) error {
	if a.Size != 0 && (a.Size < leastDisk || a.Size > cluster.MaxDataSize) {
		return fmt.Errorf(`"size" is %v to %v, all of which is taken from memory`, leastDisk, size(cluster.MaxDataSize))
	}
	s.LimitData(int64(cmp.Or(a.Size, defaultDisk)))
	return cmp.Or(s.Targets(a.Nodes), s.Need(filling))
}

func (a *diskFull) apply(ctx context.Context, s *step) error {
	chosen, err := s.resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	nodes := slices.DeleteFunc(slices.Clone(chosen), func(nd *node) (taken bool) {
		nd.set(func(st *state) {
			taken = st.full.step != 0
			st.full = cmp.Or(st.full, s.permitPanic("its disk was full"))
		})
		return taken
	})
	if len(nodes) == 0 {
		return skip("the disk of %s is full already", list(chosen))
	}
	s.begin("fill the disk of "+list(nodes), nodes...)
	s.lasting = &fault{
		cure: "free the disk of " + list(nodes),
		undo: func(ctx context.Context, heal *step) error {
			return heal.probed("a write succeeds", each(nodes, func(nd *node) error { return heal.freeDisk(ctx, nd) }))
		},
	}
	return s.probeEach(func(nd *node) (string, error) {
		taken, err := nd.FillDisk(ctx)
		return fmt.Sprintf("a write on %s is refused, after %d MiB were taken", nd.slot, taken>>20), err
	})
}

func (s *step) freeDisk(ctx context.Context, nd *node) error {
	if err := nd.FreeDisk(ctx); err != nil {
		return err
	}
	// A server whose write has just failed needs a moment to give up.
	if err := pause.For(ctx, restartDelay); err != nil {
		return err
	}
	nd.set(func(st *state) { st.full = permit{} })
	if st := nd.get(); st.standing == member && st.Boot > 0 && !st.running() && st.downBy == 0 && !st.busy {
		return startTask(ctx, s, nd)
	}
	return nil
}
