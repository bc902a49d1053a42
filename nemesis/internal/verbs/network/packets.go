package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// traffic narrows a link fault to some packets.
type traffic struct {
	Ports    []uint16  `yaml:"ports" empty:"no"`
	Protocol plan.Word `yaml:"protocol"`
}

func (t *traffic) check() error {
	if slices.Contains(t.Ports, 0) || slices.Contains(t.Ports, cluster.ProbePort) {
		return fmt.Errorf("the ports 0 and %d cannot be named: sunder's probes use %[1]d", cluster.ProbePort)
	}
	return plan.Optional("protocol", t.Protocol, string(cluster.TCP), string(cluster.UDP))
}

func (t *traffic) rule() cluster.Rule {
	return cluster.Rule{Ports: t.Ports, Protocol: cluster.Protocol(t.Protocol)}
}

// suffix ends a step's sentence.
func (t *traffic) suffix() string {
	words := []string{strings.ToUpper(string(t.Protocol))}
	for _, port := range t.Ports {
		words = append(words, fmt.Sprint("port ", port))
	}
	if text := strings.TrimSpace(strings.Join(words, " ")); text != "" {
		return ", on " + text
	}
	return ""
}

// packets says which packets a fault shapes.
type packets struct {
	// Nodes means their links with every other slot, both ways.
	Nodes plan.Targets `yaml:"nodes" short:"true"`
	// From and To mean one way. The one that is left out is every other slot,
	// idle ones too. From may be "clients".
	From plan.Targets `yaml:"from"`
	To   plan.Targets `yaml:"to"`
	// Links are written "n1 -> n2" or "leader <-> n3".
	Links []plan.Word `yaml:"links"`
	traffic
}

func (r *packets) fromClients() bool { return slices.Equal(r.From, plan.Targets{history.Clients}) }

func (r *packets) Check(s *plan.Scope) error {
	ways := 0
	for _, given := range []int{len(r.Nodes), len(r.From) + len(r.To), len(r.Links)} {
		ways += min(given, 1)
	}
	from := r.From
	switch {
	case ways != 1:
		return errors.New(`name the links in one way: "nodes" for both directions, "from" and "to" for one, or "links"`)
	case slices.Contains(r.To, history.Clients):
		return errors.New(`only what clients send can be shaped: write "from: clients"`)
	case r.fromClients() && r.Protocol == plan.Word(cluster.UDP):
		return errors.New("clients send no UDP")
	case r.fromClients():
		from = nil
	}
	return cmp.Or(r.check(), s.Optional(slices.Concat(r.Nodes, from, r.To)...), checkLinks(s, r.Links), s.Need(plan.Ability(cluster.Shaping)))
}

// resolve gives a selection whose text follows the word "packets".
func (r *packets) resolve(ctx context.Context, s *steps.Step) (selection, error) {
	switch {
	case len(r.Links) > 0:
		c, err := resolveLinks(ctx, s, r.Links)
		c.text = "on " + c.text
		return c, err
	case len(r.Nodes) > 0:
		side, err := s.Resolve(ctx, r.Nodes)
		links := append(nodes.Between(side, s.Cluster.All), nodes.Between(s.Cluster.All.Without(side...), side)...)
		return selection{"to and from " + side.String(), side, links}, err
	case r.fromClients() && len(r.To) == 0:
		return selection{"from the clients", nil, fromClients(s.Cluster.All)}, nil
	case r.fromClients():
		to, err := s.Resolve(ctx, r.To)
		return selection{"from the clients to " + to.String(), to, fromClients(to)}, err
	case len(r.From) == 0:
		to, err := s.Resolve(ctx, r.To)
		return selection{"to " + to.String(), to, nodes.Between(s.Cluster.All, to)}, err
	}
	from, err := s.Resolve(ctx, r.From)
	if err != nil || len(r.To) == 0 {
		return selection{"from " + from.String(), from, nodes.Between(from, s.Cluster.All)}, err
	}
	to, err := s.Resolve(ctx, r.To, from...)
	return selection{"from " + from.String() + " to " + to.String(), from, nodes.Between(from, to)}, err
}

// shape begins a step that acts on the packets. The text has a %s for which they are.
func (r *packets) shape(ctx context.Context, s *steps.Step, text string, action cluster.Action, effect cluster.Effect) error {
	c, err := r.resolve(ctx, s)
	if err != nil {
		return err
	}
	rule := r.rule()
	rule.Action, rule.Effect = action, effect
	return s.ImpairLinks(ctx, strings.Replace(text, "%s", "the packets "+c.text, 1)+r.suffix(), c.chosen, c.links, rule)
}

// drawPackets draws the links of a generated fault.
func drawPackets(d *plan.Draft) packets {
	var r packets
	switch way := d.Rand.IntN(8); {
	case way == 0 || d.Voters < 2:
		return packets{From: plan.Targets{history.Clients}, To: plan.Targets{steps.DrawTarget(d)}}
	case way == 1:
		r.From = plan.Targets{steps.DrawTarget(d)}
	case way == 2:
		r.To = plan.Targets{steps.DrawTarget(d)}
	case way == 3:
		r.Nodes = plan.Targets{plan.All}
	default:
		r.Nodes = plan.Targets{steps.DrawTarget(d)}
	}
	if len(d.Ports) > 1 && d.Rand.IntN(4) == 0 {
		r.Ports = []uint16{plan.Pick(d, d.Ports...)}
	}
	return r
}
