// Package network has the verbs that cut links, and those that shape their traffic.
package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Partition is the verb "partition".
var Partition = plan.Kind{
	Verb:      "partition",
	Doc:       "cut links: around some nodes, into halves, a bridge or a ring, one way, or by port",
	New:       func() plan.Args { return &partition{} },
	Lasts:     true,
	Effect:    history.LinksCut,
	Groups:    []string{plan.Default},
	Essential: true,
	Generate:  generatePartition,
}

type partition struct {
	// Cut is the nodes of one side, or a shape.
	Cut plan.Targets `yaml:"cut" short:"true"`
	// From is the other side, or "clients". By default it is every other slot,
	// idle ones too, so that a node that starts later cannot bridge the cut.
	From plan.Targets `yaml:"from"`
	// Direction is "in" or "out" of the nodes in Cut, for a one-way cut.
	Direction plan.Word `yaml:"direction"`
	// Links are written "n1 -> n2" or "leader <-> n3", in place of Cut.
	Links []plan.Word `yaml:"links"`
	By    plan.Word   `yaml:"by"`
	traffic
}

// Isolate returns the step that cuts a node from the rest, by "reset" or by default.
func Isolate(target plan.Target, by plan.Word) plan.Step {
	return plan.Step{Verb: Partition.Verb, Args: &partition{Cut: plan.Targets{target}, By: by}}
}

func generatePartition(d *plan.Draft) []plan.Step {
	if d.Voters < 2 {
		return nil
	}
	p := &partition{Cut: plan.Targets{steps.DrawTarget(d)}}
	var fitting []plan.Word
	for _, sh := range shapes {
		if d.Voters >= sh.least {
			fitting = append(fitting, sh.name)
		}
	}
	switch d.Rand.IntN(6) {
	case 0, 1:
		p.Cut = plan.Targets{plan.Pick(d, fitting...)}
	case 2:
		p.Direction = plan.Pick[plan.Word](d, "in", "out")
	}
	if d.Rand.IntN(3) == 0 {
		p.By = "reset"
	}
	if len(d.Ports) > 1 && d.Rand.IntN(4) == 0 {
		p.Ports = []uint16{plan.Pick(d, d.Ports...)}
	}
	return []plan.Step{{Args: p, For: d.Length()}}
}

func (p *partition) fromClients() bool { return slices.Equal(p.From, plan.Targets{history.Clients}) }

func (p *partition) Check(s *plan.Scope) error {
	if err := cmp.Or(p.check(), plan.Optional("way to cut", p.By, "drop", "reset"), plan.Optional("direction", p.Direction, "in", "out", "both")); err != nil {
		return err
	}
	sh, shaped := shapeOf(p.Cut)
	switch sided := len(p.From) > 0 || p.Direction != ""; {
	case len(p.Links) > 0 && (sided || len(p.Cut) > 0):
		return errors.New(`"links" takes the place of "cut", "from" and "direction"`)
	case len(p.Links) > 0:
		return checkLinks(s, p.Links)
	case shaped && sided:
		return fmt.Errorf(`%q decides the sides, so "from" and "direction" do not apply`, sh.name)
	case shaped && s.Size() < sh.least:
		return fmt.Errorf("%q needs at least %d nodes", sh.name, sh.least)
	case shaped:
		return nil
	case p.fromClients() && p.Direction != "":
		return errors.New(`a cut from the clients has no "direction"`)
	case p.fromClients():
		return s.Targets(p.Cut)
	}
	return cmp.Or(s.Targets(p.Cut), s.Optional(p.From...))
}

func (p *partition) Apply(ctx context.Context, s *steps.Step) error {
	var (
		c   selection
		err error
	)
	if sh, ok := shapeOf(p.Cut); ok {
		c, err = sh.resolve(s)
	} else if len(p.Links) > 0 {
		c, err = resolveLinks(ctx, s, p.Links)
		c.text = "cut " + c.text
	} else {
		c, err = p.resolveSides(ctx, s)
	}
	if err != nil {
		return err
	}
	rule := p.rule()
	rule.Action, c.text = cluster.Drop, c.text+p.suffix()
	if p.By == "reset" {
		rule.Action, c.text = cluster.Reset, c.text+", with resets"
	}
	return s.ImpairLinks(ctx, c.text, c.chosen, c.links, rule)
}

func (p *partition) resolveSides(ctx context.Context, s *steps.Step) (selection, error) {
	side, err := s.Resolve(ctx, p.Cut)
	if err != nil {
		return selection{}, err
	}
	others, whom := s.Cluster.All.Without(side...), "the rest"
	switch {
	case p.fromClients():
		return selection{"cut " + side.String() + " from the clients", side, fromClients(side)}, nil
	case len(p.From) > 0:
		others, err = s.Resolve(ctx, p.From, side...)
		if err != nil {
			return selection{}, err
		}
		whom = others.String()
	}
	switch p.Direction {
	case "in":
		return selection{"cut what reaches " + side.String() + " from " + whom, side, nodes.Between(others, side)}, nil
	case "out":
		return selection{"cut what goes from " + side.String() + " to " + whom, side, nodes.Between(side, others)}, nil
	}
	return selection{"cut " + side.String() + " from " + whom, side, nodes.BothWays(side, others)}, nil
}
