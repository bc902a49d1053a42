package nodes

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func observes(layer history.Layer, kind string) bool {
	return len(layer.Observers) == 0 || slices.Contains(layer.Observers, kind)
}

// Leader returns the member of the main group that says it leads, or nil. Of several, it is
// the one with the highest term, since a deposed leader may not know yet. In a layer where a
// member gives no view of its own, the views of the other nodes decide.
func (c *Cluster) Leader() *Node { return c.LeaderOf("") }

// LeaderOf is Leader for one layer, whatever its group. With no name it is Leader.
func (c *Cluster) LeaderOf(name string) *Node {
	var (
		leader *Node
		term   uint64
	)
	for _, nd := range c.Where(State.MemberUp) {
		st := nd.State()
		if name == "" && st.Role == "" && len(c.System.Role(st.Kind).Groups) > 0 {
			continue // it can only lead another group
		}
		for _, layer := range c.Rules.Layers {
			if name != "" && layer.Name != name {
				continue
			}
			witnesses := List{nd}
			if !observes(layer, st.Kind) {
				witnesses = c.All
			}
			for _, witness := range witnesses {
				v, ok := c.Board.View(witness.Slot, layer.Name)
				if ok && v.Leader != "" && c.Board.Leads(v, st.Identity) && (leader == nil || v.Term > term) {
					leader, term = nd, v.Term
				}
			}
		}
	}
	return leader
}

// SeenAs reports whether the cluster sees the node as want, a value of [plan.Trigger.Is]. For
// a status or a role, there must be a layer in which every other member that answers lists it
// so; of the dead, gossip need not have told a newcomer. For "absent", no layer may list it.
func (c *Cluster) SeenAs(subject *Node, want string) bool {
	switch want {
	case plan.Leader:
		return c.Leader() == subject
	case plan.Serving:
		return c.Board.Serves(subject.Slot)
	}
	id, observers := subject.State().Identity, c.Where(State.MemberUp).Without(subject)
	var answers int
	for _, layer := range c.Rules.Layers {
		var asked, agree int
		for _, nd := range observers {
			v, ok := c.Board.View(nd.Slot, layer.Name)
			if !ok {
				continue
			}
			listings := slices.DeleteFunc(slices.Clone(v.Members), func(m history.Member) bool { return !c.Board.Describes(layer.Name, m, id) })
			// A node that joined after the member had gone never hears of it.
			if len(listings) == 0 && layer.KeepsDead && (want == string(history.Down) || want == string(history.Left)) {
				continue
			}
			asked++
			if slices.ContainsFunc(listings, func(m history.Member) bool { return listedAs(m, want) }) {
				agree++
			}
		}
		answers += asked
		if want == plan.Absent && agree > 0 {
			return false
		}
		// Only a layer with a failure detector can tell that a member is alive.
		if agree > 0 && agree == asked && (want != string(history.Alive) || layer.KeepsDead || !c.detectsFailures()) {
			return true
		}
	}
	return want == plan.Absent && answers > 0
}

// listedAs reports whether a listing has the status or role want. For "absent" it reports the
// opposite: whether the listing shows that the member is still there. A member can go from
// down to left between two polls, so left counts as down.
func listedAs(m history.Member, want string) bool {
	if m.Status == history.Left {
		return want == string(history.Left) || want == string(history.Down)
	}
	return want == plan.Absent || want == string(m.Status) || want == string(m.Role)
}

func (c *Cluster) detectsFailures() bool {
	return slices.ContainsFunc(c.Rules.Layers, func(l history.Layer) bool { return l.KeepsDead })
}
