package disk

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Wipe is the verb "wipe".
var Wipe = damageKind("wipe", "kill members, delete their data, and start them again under their old ID",
	func(_ *plan.Draft, on onData) *wipe { return &wipe{on} })

type wipe struct{ onData }

func (w *wipe) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, w.Nodes)
	if err != nil {
		return err
	}
	emptied := members.Identity{Data: members.Source{Renewed: true}}
	err = emptied.StartAll(ctx, s, "kill and restart "+chosen.String()+emptied.Suffix(), chosen, members.Kill)
	if !w.Mend || steps.IgnoreMiss(err) != nil {
		return err
	}
	damaged := s.Nodes.Where(func(st nodes.State) bool { return st.IsMember() && st.Damaged })
	return cmp.Or(steps.Each(damaged, func(nd *nodes.Node) error { return members.Mend(ctx, s, nd) }), err)
}
