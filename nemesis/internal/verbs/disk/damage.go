// Package disk has the verbs that damage the data of a node, leave it no room, cut its power or disturb its syncs.
package disk

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const diskGroup = "disk"

// damageKind completes the kind of a fault that destroys acknowledged data.
func damageKind[A any, P interface {
	*A
	steps.Action
}](verb, doc string, draw func(*plan.Draft, onData) P) plan.Kind {
	return plan.Kind{
		Verb: verb, Doc: doc, New: func() plan.Args { return P(new(A)) },
		Effect: history.DataDamaged, Parts: members.Parts,
		Changes: true, OperatorError: true, Groups: []string{diskGroup},
		Generate: func(d *plan.Draft) []plan.Step {
			// A member that refuses its data must be removed, or the cluster is a voter short for good.
			if d.Voters < members.MinVoters || !d.Can(ability.Remove) {
				return nil
			}
			return []plan.Step{{Args: draw(d, onData{steps.On(steps.DrawTarget(d)), true})}}
		},
	}
}

// onData is the argument that these faults share.
type onData struct {
	steps.OnNodes
	// Mend replaces a node that cannot rejoin at once, and not in the final heal.
	// A random plan needs that, since its next fault waits for a whole cluster.
	Mend bool `yaml:"mend"`
}

// withData resolves the targets, all of which must be members that have run.
func (o *onData) withData(ctx context.Context, s *steps.Step) (nodes.List, error) {
	chosen, err := members.Resolve(ctx, s, o.Nodes)
	for _, nd := range chosen {
		if !nd.State().HasData() {
			return nil, steps.Skip("%s has no data", nd.Slot)
		}
	}
	return chosen, err
}

func beginDamage(s *steps.Step, text string, chosen nodes.List) {
	s.Record.OperatorError = "the data of " + chosen.String() + " was damaged"
	s.Begin(text, chosen...)
}

// whileDown damages a node's data while its server is not running. A node that
// was down stays down.
func (o *onData) whileDown(ctx context.Context, s *steps.Step, nd *nodes.Node, harm func() (string, error)) (shown string, err error) {
	// A miss is kept apart from the task's result, since the node must still be started.
	var miss error
	damage := func(context.Context, *steps.Step, *nodes.Node) error {
		called, err := nd.Damage(s.ID(), func() (err error) {
			shown, err = harm()
			return err
		})
		if !called {
			err = steps.Skip("%s was started meanwhile", nd.Slot)
		}
		miss = err
		return steps.IgnoreMiss(err)
	}
	tasks, wasRunning := []members.Task{damage}, nd.State().Running()
	if wasRunning {
		tasks = []members.Task{members.Kill, damage, members.Start}
	}
	err = members.CarryOut(ctx, s, nd, tasks...)
	if err == nil && miss == nil && o.Mend && wasRunning {
		err = members.Mend(ctx, s, nd)
	}
	return shown, cmp.Or(err, miss)
}
