package nemesis

import (
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

// awaitVacancy does what an operator must before starting a successor: it waits
// until the members have noticed that the old node is down, and list nobody else
// as down. A successor that needs a dead address can fail beyond repair.
//
// The wait ends after a window, which outlasts the system's timers. What is wrong
// by then will not pass by itself, so the successor starts and meets it.
func (s *step) awaitVacancy(ctx context.Context, old *node) error {
	return failure(s.part("notice").run(func(p *step) error {
		p.begin("wait until the members list "+old.slot+", and no other node, as down", old)
		var obstacle string
		vacant, err := pause.Until(ctx, s.n.rules.Window, func() bool {
			obstacle = s.n.obstacleToReplacing(old)
			return obstacle == ""
		})
		if err == nil && !vacant {
			return skip("after %v, %s", s.n.rules.Window, obstacle)
		}
		return err
	}))
}

// obstacleToReplacing looks only at layers with a failure detector.
func (n *Nemesis) obstacleToReplacing(old *node) string {
	addr := old.get().known
	for _, nd := range n.where(func(st state) bool { return st.standing == member && st.up() }) {
		for _, layer := range n.rules.Layers {
			if !layer.KeepsDead {
				continue
			}
			view, ok := n.cfg.Board.view(nd.slot, layer.Name)
			if !ok {
				return fmt.Sprintf("%s gives no view of %s", nd.slot, layer.Name)
			}
			i := slices.IndexFunc(view.Members, func(m history.Member) bool {
				return m.Status != history.Left && (m.Status == history.Down) != (m.Addr == addr)
			})
			if i >= 0 {
				return fmt.Sprintf("%s lists %s as %s", nd.slot, view.Members[i].Addr, view.Members[i].Status)
			}
		}
	}
	return ""
}
