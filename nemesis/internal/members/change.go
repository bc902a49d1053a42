// Package members changes who belongs to a cluster, and under which identity.
//
// A change is a list of small steps, each a [Task]: to replace a member is to
// kill it, remove it, announce another, start that, and wait until it serves. The
// system may refuse any of them, and a change that is left half done can cost
// the cluster its quorum for good. So [CarryOut] keeps the rest of a refused change,
// and [Resume] takes it up before the next change and in the final [Heal].
package members

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Task is one small step of a change, on one node. It logs itself as a part of s.
type Task func(ctx context.Context, s *steps.Step, nd *nodes.Node) error

// For returns a task that runs on other, and not on the node that the change is about.
func For(other *nodes.Node, task Task) Task {
	return func(ctx context.Context, s *steps.Step, _ *nodes.Node) error { return task(ctx, s, other) }
}

// changes is the state that all the changes of one run share.
type changes struct {
	// claiming is held while a change checks the other nodes and then marks its own as away or joining.
	claiming sync.Mutex
	// founding guards lastFounder, for systems whose founders must start one at a time.
	founding    sync.Mutex
	lastFounder *nodes.Node

	mu sync.Mutex
	// unfinished holds the tasks that are left of each node's refused changes.
	unfinished map[*nodes.Node][]Task
	// downgrade is the version that the cluster was asked to go back to, until it has.
	downgrade string
	// exclusive is set while a step has the members to itself.
	exclusive bool
}

func changesOf(r *steps.Runner) *changes { return steps.Shared[changes](r) }

// CarryOut runs the tasks in order, and stops at the first that does not succeed.
// That one and the rest are kept for [Resume].
func CarryOut(ctx context.Context, s *steps.Step, nd *nodes.Node, tasks ...Task) error {
	nd.BeginChange()
	for i, task := range tasks {
		if err := task(ctx, s, nd); err != nil {
			changesOf(s.Runner).keep(nd, tasks[i:])
			return err
		}
	}
	nd.EndChange()
	return nil
}

func (c *changes) keep(nd *nodes.Node, tasks []Task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unfinished == nil {
		c.unfinished = map[*nodes.Node][]Task{}
	}
	c.unfinished[nd] = append(c.unfinished[nd], tasks...)
}

// Exclusive keeps other changes from beginning until done is called. It returns a [steps.Miss]
// if one is under way.
func Exclusive(r *steps.Runner) (done func(), _ error) {
	c := changesOf(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if busy := r.Cluster.Where(func(st nodes.State) bool { return st.Busy }); c.exclusive || len(busy) > 0 {
		return nil, steps.Skip("another change of members is under way")
	}
	c.exclusive = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.exclusive = false
	}, nil
}

// checkShared returns a [steps.Miss] while a step has the members to itself.
func checkShared(r *steps.Runner) error {
	c := changesOf(r)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exclusive {
		return steps.Skip("a recovery is under way")
	}
	return nil
}

// MakeWay comes before each step that changes members. It returns a [steps.Miss] during a
// recovery, or if an earlier change cannot be finished.
func MakeWay(ctx context.Context, r *steps.Runner) error {
	if err := checkShared(r); err != nil {
		return err
	}
	return Resume(ctx, r)
}

// Resume tries to finish every unfinished change, all at once, since one may be waiting for
// another. It returns a [steps.Miss] if one is refused again.
func Resume(ctx context.Context, r *steps.Runner) error {
	c := changesOf(r)
	c.mu.Lock()
	unfinished := c.unfinished
	c.unfinished = nil
	c.mu.Unlock()
	waiting := slices.DeleteFunc(slices.Clone(r.Cluster.All), func(nd *nodes.Node) bool { return unfinished[nd] == nil })
	err := steps.Each(waiting, func(nd *nodes.Node) error {
		return r.NewStep(history.VerbResume, history.ChangeResumed).Run(func(s *steps.Step) error {
			s.Begin("finish the change to "+nd.Slot, nd)
			return CarryOut(ctx, s, nd, unfinished[nd]...)
		})
	})
	if steps.IsMiss(err) {
		return steps.Skip("an earlier change is still unfinished: %v", err)
	}
	return err
}

// Resolve resolves the targets of a change. It returns a [steps.Miss] unless all are members.
func Resolve(ctx context.Context, s *steps.Step, targets plan.Targets) (nodes.List, error) {
	chosen, err := s.Resolve(ctx, targets)
	for _, nd := range chosen {
		if !nd.State().IsMember() {
			return nil, steps.Skip("%s is not a member", nd.Slot)
		}
	}
	return chosen, err
}

// InTurn begins a step and changes the members one at a time, each only if the others have a
// quorum without it. sentence is the step's text, with a %s for their names.
func InTurn(ctx context.Context, s *steps.Step, targets plan.Targets, sentence string, tasks func(*nodes.Node) []Task) error {
	chosen, err := Resolve(ctx, s, targets)
	if err != nil {
		return err
	}
	return inTurn(ctx, s, chosen, sentence, tasks)
}

// RemoveInTurn is [InTurn] for tasks that take members out. Each removal shrinks the cluster, so
// it first checks that the last one will still have a quorum, and otherwise removes nobody.
func RemoveInTurn(ctx context.Context, s *steps.Step, targets plan.Targets, sentence string, tasks ...Task) error {
	chosen, err := Resolve(ctx, s, targets)
	if err != nil {
		return err
	}
	for i := 1; i < len(chosen); i++ {
		if err := checkQuorumsAfter(s.Cluster, chosen[:i], chosen[i]); err != nil {
			return steps.Skip("nobody was removed: after %s, %v", chosen[:i], err)
		}
	}
	return inTurn(ctx, s, chosen, sentence, func(*nodes.Node) []Task { return tasks })
}

func inTurn(ctx context.Context, s *steps.Step, chosen nodes.List, sentence string, tasks func(*nodes.Node) []Task) error {
	for i, nd := range chosen {
		err := ReserveAway(s, nd)
		switch {
		case err != nil && i > 0:
			return steps.Skip("it was done to %s only: %v", chosen[:i], err)
		case err != nil:
			return err
		case i == 0:
			s.Begin(fmt.Sprintf(sentence, chosen), chosen...)
		}
		if err := CarryOut(ctx, s, nd, tasks(nd)...); err != nil {
			return err
		}
	}
	return nil
}
