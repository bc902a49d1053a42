package membership

import (
	"fmt"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// termHistory finds a cluster that has forgotten an election. A quorum stored the term of
// every leader, so no later quorum can elect one in an older term. This is checked only once
// the cluster has settled, since a deposed leader may go on claiming to lead for a while.
type termHistory struct {
	// highest and latest hold, for each layer, views in which a member led.
	highest, latest map[string]history.Event
	// afterOperatorError means that a step has broken the system's rules, which may have
	// erased the stored terms.
	afterOperatorError bool
}

func newTermHistory() termHistory {
	return termHistory{highest: map[string]history.Event{}, latest: map[string]history.Event{}}
}

// noteLeader takes a view in which a member is confirmed as the leader.
func (t *termHistory) noteLeader(e history.Event) {
	layer := e.View.Layer
	t.latest[layer] = e
	if top := t.highest[layer].View; top == nil || top.Term <= e.View.Term {
		t.highest[layer] = e
	}
}

// observe gives a finding if a time of settling ends in an old term.
func (t *termHistory) observe(m *Monitor, e history.Event) outcome {
	t.afterOperatorError = t.afterOperatorError || e.Step != nil && e.Step.OperatorError != ""
	if t.afterOperatorError || !m.calm || e.Phase != history.PhaseFinal && e.Phase != history.PhaseReread {
		return outcome{}
	}
	for _, layer := range m.rules.Layers {
		then, now := t.highest[layer.Name], t.latest[layer.Name]
		if now.View == nil || now.View.Began < m.calmSince || now.View.Term >= then.View.Term {
			continue
		}
		return broken(finding{sudden: true, Finding: checkers.Finding{
			Kind: "term-goes-back",
			Summary: fmt.Sprintf("%s settled under %s in term %d, although %s had led it in term %d",
				layer.Name, now.View.Observer, now.View.Term, then.View.Observer, then.View.Term),
			Nodes:    []string{now.View.Observer},
			From:     then.Time,
			To:       now.Time,
			Evidence: []int{then.Index, now.Index},
			Table:    m.tableOf(layer.Name),
		}})
	}
	return outcome{}
}
