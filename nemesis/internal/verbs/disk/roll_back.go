package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// RollBack is the verb "roll-back".
var RollBack = damageKind("roll-back", "copy the data of servers, let them run on, and restart them on the copy",
	func(d *plan.Draft, on onData) *rollBack { return &rollBack{on, d.Length()} })

type rollBack struct {
	onData
	// By is how long the servers run on after the copy.
	By plan.Duration `yaml:"by"`
}

func (a *rollBack) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := a.withData(ctx, s)
	if err != nil {
		return err
	}
	by := cmp.Or(a.By.Std(), 5*time.Second)
	beginDamage(s, fmt.Sprintf("roll the data of %s back by %v", chosen.String(), by), chosen)
	return s.ProbeEach(func(nd *nodes.Node) (string, error) {
		saved := path.Join(nd.Dir, fmt.Sprint("copy-", s.ID()))
		if err := snapshot(ctx, s, nd, saved); err != nil {
			return "", err
		}
		if err := pause.For(ctx, by); err != nil {
			return "", err
		}
		return a.whileDown(ctx, s, nd, func() (string, error) {
			if err := nd.RemoveAll(ctx, nd.DataDir()); err != nil {
				return "", err
			}
			err := nodes.CopyDir(ctx, nd, saved, nd, nd.DataDir())
			return "the data of " + nd.Slot + " was deleted, and the copy unpacked", errors.Join(err, nd.RemoveAll(ctx, saved))
		})
	})
}

// snapshot freezes the node for the copy, which is then what a disk snapshot would hold.
func snapshot(ctx context.Context, s *steps.Step, nd *nodes.Node, to string) error {
	err := nd.WhileFrozen(ctx, s.ID(), func() error { return nodes.CopyDir(ctx, nd, nd.DataDir(), nd, to) })
	if errors.Is(err, fs.ErrNotExist) {
		return steps.Skip("%s has no data", nd.Slot)
	}
	return err
}
