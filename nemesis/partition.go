package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

var partitionKind = plan.Kind{
	Verb:     "partition",
	Doc:      "cut links: around some nodes, into halves, a bridge or a ring, one way, or by port",
	New:      func() plan.Args { return &partition{} },
	Lasts:    true,
	Groups:   []string{plan.Default},
	Generate: generatePartition,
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

// traffic narrows a link fault to some packets.
type traffic struct {
	Ports    []uint16  `yaml:"ports"`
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

func generatePartition(d *plan.Draft) []plan.Step {
	if d.Voters < 2 {
		return nil
	}
	p := &partition{Cut: victim(d)}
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
	if err := plan.First(p.check(), plan.Optional("way to cut", p.By, "drop", "reset"), plan.Optional("direction", p.Direction, "in", "out", "both")); err != nil {
		return err
	}
	sh, shaped := shapeOf(p.Cut)
	switch sided := len(p.From) > 0 || p.Direction != ""; {
	case len(p.Links) > 0 && (sided || len(p.Cut) > 0):
		return errors.New(`"links" takes the place of "cut", "from" and "direction"`)
	case len(p.Links) > 0:
		for _, link := range p.Links {
			from, to, _, err := parseLink(link)
			if err := plan.First(err, s.Optional(from, to)); err != nil {
				return err
			}
		}
		return nil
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
	return plan.First(s.Targets(p.Cut), s.Optional(p.From...))
}

func parseLink(link plan.Word) (from, to plan.Target, both bool, err error) {
	a, b, ok := strings.Cut(string(link), "->")
	if a, both = strings.CutSuffix(a, "<"); !ok {
		err = fmt.Errorf(`%q is not a link: write it like "n1 -> n2" or "n1 <-> n2"`, link)
	}
	return plan.Target(strings.TrimSpace(a)), plan.Target(strings.TrimSpace(b)), both, err
}

// cut is a partition with its targets resolved.
type cut struct {
	text  string
	nodes []*node
	links []history.Link
}

func (p *partition) apply(ctx context.Context, s *step) error {
	var (
		c   cut
		err error
	)
	if sh, ok := shapeOf(p.Cut); ok {
		c, err = sh.resolve(s)
	} else if len(p.Links) > 0 {
		c, err = p.resolveLinks(ctx, s)
	} else {
		c, err = p.resolveSides(ctx, s)
	}
	if err != nil {
		return err
	}
	rule := p.rule()
	if rule.Action, c.text = cluster.Drop, c.text+p.suffix(); p.By == "reset" {
		rule.Action, c.text = cluster.Reset, c.text+", with resets"
	}
	return s.impair(ctx, c.text, c.nodes, c.links, rule)
}

func (p *partition) resolveSides(ctx context.Context, s *step) (cut, error) {
	side, err := s.resolve(ctx, p.Cut)
	if err != nil {
		return cut{}, err
	}
	others, whom := without(s.n.nodes, side...), "the rest"
	switch {
	case p.fromClients():
		c := cut{text: "cut " + list(side) + " from the clients", nodes: side}
		for _, nd := range side {
			c.links = append(c.links, history.Link{From: history.Clients, To: nd.slot})
		}
		return c, nil
	case len(p.From) > 0:
		if others, err = s.resolve(ctx, p.From, side...); err != nil {
			return cut{}, err
		}
		whom = list(others)
	}
	switch p.Direction {
	case "in":
		return cut{"cut what reaches " + list(side) + " from " + whom, side, between(others, side)}, nil
	case "out":
		return cut{"cut what goes from " + list(side) + " to " + whom, side, between(side, others)}, nil
	}
	return cut{"cut " + list(side) + " from " + whom, side, bothWays(side, others)}, nil
}

func (p *partition) resolveLinks(ctx context.Context, s *step) (cut, error) {
	var (
		c     cut
		texts []string
		// A symbol means the same node in every link.
		ends = map[plan.Target][]*node{}
	)
	for _, link := range p.Links {
		from, to, both, _ := parseLink(link)
		for _, end := range []plan.Target{from, to} {
			if ends[end] != nil {
				continue
			}
			nodes, err := s.resolve(ctx, plan.Targets{end}, c.nodes...)
			if err != nil {
				return cut{}, err
			}
			ends[end], c.nodes = nodes, append(c.nodes, without(nodes, c.nodes...)...)
		}
		arrow, links := " -> ", between(ends[from], ends[to])
		if both {
			arrow, links = " <-> ", bothWays(ends[from], ends[to])
		}
		c.links, texts = append(c.links, links...), append(texts, list(ends[from])+arrow+list(ends[to]))
	}
	c.text = "cut " + strings.Join(texts, ", ")
	return c, nil
}
