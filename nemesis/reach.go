package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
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

// reach says which packets a fault shapes.
type reach struct {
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

func (r *reach) fromClients() bool { return slices.Equal(r.From, plan.Targets{history.Clients}) }

func (r *reach) Check(s *plan.Scope) error {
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

// resolve gives a cut whose text follows the word "packets".
func (r *reach) resolve(ctx context.Context, s *step) (cut, error) {
	switch {
	case len(r.Links) > 0:
		c, err := s.resolveLinks(ctx, r.Links)
		c.text = "on " + c.text
		return c, err
	case len(r.Nodes) > 0:
		side, err := s.resolve(ctx, r.Nodes)
		links := append(between(side, s.n.nodes), between(without(s.n.nodes, side...), side)...)
		return cut{"to and from " + list(side), side, links}, err
	case r.fromClients() && len(r.To) == 0:
		return cut{"from the clients", nil, fromClients(s.n.nodes)}, nil
	case r.fromClients():
		to, err := s.resolve(ctx, r.To)
		return cut{"from the clients to " + list(to), to, fromClients(to)}, err
	case len(r.From) == 0:
		to, err := s.resolve(ctx, r.To)
		return cut{"to " + list(to), to, between(s.n.nodes, to)}, err
	}
	from, err := s.resolve(ctx, r.From)
	if err != nil || len(r.To) == 0 {
		return cut{"from " + list(from), from, between(from, s.n.nodes)}, err
	}
	to, err := s.resolve(ctx, r.To, from...)
	return cut{"from " + list(from) + " to " + list(to), from, between(from, to)}, err
}

// shape begins a step that acts on the packets. The text has a %s for which they are.
func (r *reach) shape(ctx context.Context, s *step, text string, action cluster.Action, effect cluster.Effect) error {
	c, err := r.resolve(ctx, s)
	if err != nil {
		return err
	}
	rule := r.rule()
	rule.Action, rule.Effect = action, effect
	return s.impair(ctx, strings.Replace(text, "%s", "the packets "+c.text, 1)+r.suffix(), c.nodes, c.links, rule)
}

// drawReach draws the links of a generated fault.
func drawReach(d *plan.Draft) reach {
	var r reach
	switch way := d.Rand.IntN(8); {
	case way == 0 || d.Voters < 2:
		return reach{From: plan.Targets{history.Clients}, To: victim(d)}
	case way == 1:
		r.From = victim(d)
	case way == 2:
		r.To = victim(d)
	case way == 3:
		r.Nodes = plan.Targets{plan.All}
	default:
		r.Nodes = victim(d)
	}
	if len(d.Ports) > 1 && d.Rand.IntN(4) == 0 {
		r.Ports = []uint16{plan.Pick(d, d.Ports...)}
	}
	return r
}

func fromClients(nodes []*node) []history.Link {
	var links []history.Link
	for _, nd := range nodes {
		links = append(links, history.Link{From: history.Clients, To: nd.slot})
	}
	return links
}

func parseLink(link plan.Word) (from, to plan.Target, both bool, err error) {
	a, b, ok := strings.Cut(string(link), "->")
	if a, both = strings.CutSuffix(a, "<"); !ok {
		err = fmt.Errorf(`%q is not a link: write it like "n1 -> n2" or "n1 <-> n2"`, link)
	}
	return plan.Target(strings.TrimSpace(a)), plan.Target(strings.TrimSpace(b)), both, err
}

func checkLinks(s *plan.Scope, links []plan.Word) error {
	for _, link := range links {
		from, to, _, err := parseLink(link)
		if err := cmp.Or(err, s.Optional(from, to)); err != nil {
			return err
		}
	}
	return nil
}

// cut is some links, with the nodes and the words that describe them.
type cut struct {
	text  string
	nodes []*node
	links []history.Link
}

func (s *step) resolveLinks(ctx context.Context, written []plan.Word) (cut, error) {
	var (
		c     cut
		texts []string
		// A symbol means the same node in every link.
		ends = map[plan.Target][]*node{}
	)
	for _, link := range written {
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
	c.text = strings.Join(texts, ", ")
	return c, nil
}
