package nemesis

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// bind gives a name to nodes, once. A name bound to none belongs to a step that
// was skipped.
func (n *Nemesis) bind(name plan.Word, nodes []*node) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, bound := n.names[name]; !bound && name != "" {
		n.names[name] = nodes
	}
}

func (n *Nemesis) bound(name plan.Word) ([]*node, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	nodes, ok := n.names[name]
	return nodes, ok
}

// resolve turns targets into nodes. Symbols avoid the nodes in taken. If
// nothing matches in time the step is skipped, never aimed elsewhere.
func (s *step) resolve(ctx context.Context, targets plan.Targets, taken ...*node) ([]*node, error) {
	var (
		chosen  []*node
		missing plan.Target
	)
	// One draw, however many tries, keeps the choice a function of the seed.
	seed := s.rng.Uint64()
	_, err := pause.Until(ctx, s.n.rules.Deadline/3, func() bool {
		chosen, missing = s.n.match(targets, taken, rand.New(rand.NewPCG(seed, 0)))
		_, skipped := s.n.bound(missing)
		_, word := plan.Split(missing)
		hopeless := !s.n.can[leading] && (word == plan.Leader || word == plan.Follower)
		return missing == "" || skipped || hopeless
	})
	if err == nil && missing != "" {
		err = skip("no node is %q", missing)
	}
	return chosen, err
}

func (s *step) resolveOne(ctx context.Context, target plan.Target, taken ...*node) (*node, error) {
	nodes, err := s.resolve(ctx, plan.Targets{target}, taken...)
	if err != nil {
		return nil, err
	}
	if len(nodes) > 1 {
		return nil, skip("%q is %s, and one node is needed", target, list(nodes))
	}
	return nodes[0], nil
}

// match returns the nodes in slot order, or the first target that has no match.
func (n *Nemesis) match(targets plan.Targets, taken []*node, rng *rand.Rand) ([]*node, plan.Target) {
	var chosen []*node
	var symbols plan.Targets
	for _, t := range targets {
		nodes, isName := n.bound(t)
		switch nd := n.named(string(t)); {
		case nd != nil:
			chosen = append(chosen, nd)
		case !isName && t == plan.Leader:
			symbols = slices.Insert(symbols, 0, t)
		case !isName:
			symbols = append(symbols, t)
		case len(nodes) == 0:
			return nil, t
		default:
			chosen = append(chosen, nodes...)
		}
	}
	for _, t := range symbols {
		pool, count := n.candidates(t)
		if t != plan.Leader {
			pool = without(pool, slices.Concat(taken, chosen)...)
		}
		if t == plan.All {
			count = len(pool)
		}
		if count == 0 || len(pool) < count {
			return nil, t
		}
		rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		chosen = append(chosen, pool[:count]...)
	}
	return n.where(func(st state) bool { return slices.Contains(chosen, n.named(st.Node)) }), ""
}

// candidates returns the nodes that a symbol can mean now, and how many it wants.
func (n *Nemesis) candidates(t plan.Target) ([]*node, int) {
	count, word := plan.Split(t)
	voters := n.where(func(st state) bool { return st.free() && st.voter() })
	switch word {
	case plan.Leader, plan.Follower:
		leader := n.leader()
		if leader == nil || word == plan.Leader && leader.get().busy {
			return nil, count
		}
		if word == plan.Leader {
			return []*node{leader}, count
		}
		return without(voters, leader), count
	case plan.Minority:
		return voters, (len(n.where(state.voter)) - 1) / 2
	case plan.Majority:
		return voters, len(n.where(state.voter))/2 + 1
	case plan.Removed:
		return n.where(func(st state) bool { return st.standing == removed && !st.wiped && !st.running() && !st.busy }), count
	}
	return n.where(func(st state) bool {
		return st.free() && (word == plan.Any || word == plan.All || word == st.Kind || word == plan.Learner && st.role == history.Learner)
	}), count
}

// leader returns the member that says it leads. Of several, it is the one with
// the highest term: a deposed leader may not know yet. Where members have no
// view of their own, the word of those that keep the list is taken.
func (n *Nemesis) leader() *node {
	var (
		leader *node
		term   uint64
	)
	for _, nd := range n.where(func(st state) bool { return st.standing == member && st.up() }) {
		for _, layer := range n.rules.Layers {
			witnesses := []*node{nd}
			if len(layer.Observers) > 0 && !slices.Contains(layer.Observers, nd.get().Kind) {
				witnesses = n.nodes
			}
			for _, witness := range witnesses {
				v, ok := n.cfg.Board.view(witness.slot, layer.Name)
				if ok && v.Leader != "" && n.cfg.Board.leads(v, nd.get().Identity) && (leader == nil || v.Term > term) {
					leader, term = nd, v.Term
				}
			}
		}
	}
	return leader
}

// victim draws the target of a generated fault.
func victim(d *plan.Draft) plan.Targets {
	if d.Voters == 1 || !d.Can(leading) {
		return plan.Targets{plan.Any}
	}
	return plan.Targets{plan.Pick[plan.Target](d, plan.Leader, plan.Follower, plan.Any)}
}
