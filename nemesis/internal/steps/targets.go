package steps

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// OnNodes is the argument that most verbs share.
type OnNodes struct {
	Nodes plan.Targets `yaml:"nodes" short:"true"`
}

// On returns the argument for some targets.
func On(targets ...plan.Target) OnNodes { return OnNodes{targets} }

// Check implements [plan.Args].
func (o *OnNodes) Check(s *plan.Scope) error { return s.Targets(o.Nodes) }

// DrawTarget draws the one node that a generated fault hits.
func DrawTarget(d *plan.Draft) plan.Target {
	if d.Voters == 1 || !d.Can(ability.NameLeader) {
		return plan.Any
	}
	return plan.Pick[plan.Target](d, plan.Leader, plan.Follower, plan.Any)
}

// Bind gives the step's "as" name to nodes, unless it has been given already.
// Begin does so for the nodes that the step begins on.
func (s *Step) Bind(chosen nodes.List) {
	if s.Source.As != "" {
		s.Runner.names.LoadOrStore(s.Source.As, chosen)
	}
}

// bound returns the nodes that an "as" name stands for, and whether the name has been given.
// The name of a skipped step is given, and stands for no nodes.
func (r *Runner) bound(name plan.Word) (nodes.List, bool) {
	value, ok := r.names.Load(name)
	list, _ := value.(nodes.List)
	return list, ok
}

// Resolve turns targets into nodes. Symbolic targets, such as "follower", avoid the nodes in
// taken; "leader" does not. If a target matches nothing within a third of the deadline, the
// step is skipped, and no other node is hit in its place.
func (s *Step) Resolve(ctx context.Context, targets plan.Targets, taken ...*nodes.Node) (nodes.List, error) {
	var (
		chosen  nodes.List
		missing plan.Target
	)
	// Every attempt starts from the same random number, so the choice does not depend on how
	// many attempts it takes.
	seed := s.Rand.Uint64()
	_, err := pause.Until(ctx, s.Cluster.Rules.Deadline/3, func() bool {
		chosen, missing = s.Runner.match(targets, taken, rand.New(rand.NewPCG(seed, 0)))
		_, skipped := s.Runner.bound(missing)
		_, word := plan.Split(missing)
		hopeless := !s.Cluster.Can[ability.NameLeader] && (word == plan.Leader || word == plan.Follower)
		return missing == "" || skipped || hopeless
	})
	if err == nil && missing != "" {
		err = Skip("no node is %q", missing)
	}
	return chosen, err
}

// ResolveOne is Resolve for a target that must mean a single node.
func (s *Step) ResolveOne(ctx context.Context, target plan.Target, taken ...*nodes.Node) (*nodes.Node, error) {
	chosen, err := s.Resolve(ctx, plan.Targets{target}, taken...)
	if err != nil {
		return nil, err
	}
	if len(chosen) > 1 {
		return nil, Skip("%q is %s, and one node is needed", target, chosen)
	}
	return chosen[0], nil
}

// match returns the nodes in slot order, or the first target that has no match.
func (r *Runner) match(targets plan.Targets, taken nodes.List, rng *rand.Rand) (nodes.List, plan.Target) {
	var (
		chosen  nodes.List
		symbols plan.Targets
	)
	for _, t := range targets {
		named, isName := r.bound(t)
		switch nd := r.Cluster.Named(string(t)); {
		case nd != nil:
			chosen = append(chosen, nd)
		case !isName && isLeader(t):
			// "leader" is resolved first, so that no other symbolic target takes that node.
			symbols = slices.Insert(symbols, 0, t)
		case !isName:
			symbols = append(symbols, t)
		case len(named) == 0:
			return nil, t
		default:
			chosen = append(chosen, named...)
		}
	}
	for _, t := range symbols {
		pool, count := candidates(r.Cluster, t)
		if !isLeader(t) {
			pool = pool.Without(slices.Concat(taken, chosen)...)
		}
		if t == plan.All || strings.HasPrefix(string(t), plan.AllOf) {
			count = len(pool)
		}
		if count == 0 || len(pool) < count {
			return nil, t
		}
		rng.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		chosen = append(chosen, pool[:count]...)
	}
	return r.Cluster.Where(func(st nodes.State) bool { return slices.Contains(chosen.Slots(), st.Node) }), ""
}

func isLeader(t plan.Target) bool {
	_, ofLayer := plan.LayerLed(t)
	return t == plan.Leader || ofLayer
}

// candidates returns the nodes that a symbolic target can mean now, and how many of them it asks for.
func candidates(c *nodes.Cluster, t plan.Target) (nodes.List, int) {
	if layer, ok := plan.LayerLed(t); ok {
		leader := c.LeaderOf(layer)
		if leader == nil {
			return nil, 1
		}
		return nodes.List{leader}, 1
	}
	count, word := plan.SplitAmong(plan.Target(strings.TrimPrefix(string(t), plan.AllOf)), c.System.Kinds)
	voters := c.Where(nodes.State.Voter)
	free := voters.Where(nodes.State.Free)
	switch word {
	case plan.Leader, plan.Follower:
		leader := c.Leader()
		if leader == nil || word == plan.Leader && leader.State().Busy {
			return nil, count
		}
		if word == plan.Leader {
			return nodes.List{leader}, count
		}
		return free.Without(leader), count
	case plan.Minority:
		return free, (len(voters) - 1) / 2
	case plan.Majority:
		return free, len(voters)/2 + 1
	case plan.Removed:
		return c.Where(func(st nodes.State) bool {
			return st.Membership == nodes.Removed && !st.Wiped && !st.Running() && !st.Busy
		}), count
	}
	return c.Where(func(st nodes.State) bool {
		return st.Free() && (word == plan.Any || word == plan.All || word == st.Kind || word == plan.Learner && st.Role == history.Learner)
	}), count
}
