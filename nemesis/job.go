package nemesis

import (
	"context"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// task is one small step of a change, on one node. It logs itself as a part of s.
type task func(ctx context.Context, s *step, nd *node) error

// job is a change that the system has kept from finishing. Leaving it half done
// could cost the cluster its quorum for good, so it is taken up again before the
// next change and in the final heal.
type job struct {
	node  *node
	tasks []task
}

// carryOut runs the tasks in order, and stops at the first that does not succeed.
func (s *step) carryOut(ctx context.Context, nd *node, tasks ...task) error {
	nd.set(func(st *state) { st.busy = true })
	for i, t := range tasks {
		if err := t(ctx, s, nd); err != nil {
			s.n.mu.Lock()
			s.n.unfinished = append(s.n.unfinished, &job{nd, tasks[i:]})
			s.n.mu.Unlock()
			return err
		}
	}
	nd.set(func(st *state) { st.busy, st.away = false, false })
	return nil
}

// resume tries to finish every unfinished job, all at once, since one may be
// waiting for another.
func (n *Nemesis) resume(ctx context.Context) error {
	n.mu.Lock()
	jobs := n.unfinished
	n.unfinished = nil
	n.mu.Unlock()
	nodes := n.where(func(st state) bool {
		return slices.ContainsFunc(jobs, func(j *job) bool { return j.node.slot == st.Node })
	})
	err := each(nodes, func(nd *node) error {
		var tasks []task
		for _, j := range jobs {
			if j.node == nd {
				tasks = append(tasks, j.tasks...)
			}
		}
		return n.own(history.VerbResume).run(func(s *step) error {
			s.begin("finish the change to "+nd.slot, nd)
			return s.carryOut(ctx, nd, tasks...)
		})
	})
	if err != nil && failure(err) == nil {
		return skip("an earlier change is still unfinished: %v", err)
	}
	return err
}

// members resolves the targets of a change, all of which must be members.
func (s *step) members(ctx context.Context, o onNodes) ([]*node, error) {
	nodes, err := s.resolve(ctx, o.Nodes)
	for _, nd := range nodes {
		if nd.get().standing != member {
			return nil, skip("%s is not a member", nd.slot)
		}
	}
	return nodes, err
}

// inTurn begins a step that changes members one at a time, each while it is
// away. The text has a %s for their names.
func (s *step) inTurn(ctx context.Context, o onNodes, text string, tasks func(*node) []task) error {
	nodes, err := s.members(ctx, o)
	if err != nil {
		return err
	}
	for i, nd := range nodes {
		if err := s.n.takeAway(nd); err != nil {
			return err
		}
		if i == 0 {
			s.begin(fmt.Sprintf(text, list(nodes)), nodes...)
		}
		if err := s.carryOut(ctx, nd, tasks(nd)...); err != nil {
			return err
		}
	}
	return nil
}
