package nemesis

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
)

// linkState is the desired state of the network. It is kept by slot, and turned
// into rules by address at each change, so that faults overlap in any order and
// follow a node that moves.
type linkState struct {
	mu     sync.Mutex
	faults []linkFault
}

// linkFault applies one rule to some links. The rule's From is left empty.
type linkFault struct {
	links []history.Link
	rule  cluster.Rule
}

// impair begins a step that applies the rule to the links until it is undone.
func (s *step) impair(ctx context.Context, text string, nodes []*node, links []history.Link, rule cluster.Rule) error {
	if len(links) == 0 {
		return skip("there is no link to act on")
	}
	n := s.n
	rule.ID, s.rec.Links = s.id(), links
	s.begin(text, nodes...)
	// The probe of a client's link is an ordinary dial, which the tally includes.
	var probes cluster.Tally
	s.lasting = &fault{
		cure: "restore the links",
		undo: func(ctx context.Context, heal *step) error {
			err := n.relink(ctx, heal, func() error {
				n.links.faults = slices.DeleteFunc(n.links.faults, func(f linkFault) bool { return f.rule.ID == rule.ID })
				return nil
			})
			if err != nil {
				return err
			}
			return heal.countPackets(ctx, rule.ID, probes.Seen)
		},
	}
	err := n.relink(ctx, s, func() error {
		n.links.faults = append(n.links.faults, linkFault{links, rule})
		return nil
	})
	if err == nil && slices.ContainsFunc(links, isFromClients) {
		probes, err = n.tally(ctx, rule.ID)
	}
	return err
}

func isFromClients(l history.Link) bool { return l.From == history.Clients }

func (n *Nemesis) tally(ctx context.Context, id int) (sum cluster.Tally, _ error) {
	for _, nd := range n.nodes {
		tally, err := nd.Tally(ctx, id)
		if err != nil {
			return sum, err
		}
		sum = sum.Plus(tally)
	}
	return sum, nil
}

// countPackets records what the rules of a fault did while it lasted, unless all that
// they met was its probes.
func (s *step) countPackets(ctx context.Context, id int, probes int64) error {
	sum, err := s.n.tally(ctx, id)
	if err != nil {
		return err
	}
	if sum.Seen <= probes {
		sum = cluster.Tally{}
	}
	s.rec.Packets = &history.Packets{
		Seen: sum.Seen, Held: sum.Held, Dropped: sum.Dropped, Duplicated: sum.Duplicated, Overflowed: sum.Overflowed,
	}
	s.rec.Probe += fmt.Sprintf("; the fault met %d packets", sum.Seen)
	if sum.Held > 0 {
		mean := sum.Waited / time.Duration(sum.Held)
		s.rec.Probe += fmt.Sprintf(", held %d for %v on average", sum.Held, mean.Round(100*time.Microsecond))
	}
	if sum.Duplicated > 0 {
		s.rec.Probe += fmt.Sprintf(", duplicated %d", sum.Duplicated)
	}
	s.rec.Probe += fmt.Sprintf(" and dropped %d", sum.Dropped)
	if sum.Overflowed > 0 {
		s.rec.Probe += fmt.Sprintf("; %d more were lost for lack of room", sum.Overflowed)
	}
	return nil
}

// move gives a stopped node another address.
func (n *Nemesis) move(ctx context.Context, s *step, nd *node, addr netip.Addr) error {
	return n.relink(ctx, s, func() error {
		if err := nd.SetAddress(ctx, addr); err != nil {
			return err
		}
		nd.set(func(st *state) { st.Addr = addr.String() })
		return nil
	})
}

// relink makes a change, sends every agent its whole state, and probes every link.
func (n *Nemesis) relink(ctx context.Context, s *step, change func() error) error {
	n.links.mu.Lock()
	defer n.links.mu.Unlock()
	if err := change(); err != nil {
		return err
	}
	if err := each(n.nodes, func(nd *node) error { return nd.SetRules(ctx, n.rulesFor(nd)) }); err != nil {
		return err
	}
	agents := make([]agent.Agent, len(n.nodes))
	for i, nd := range n.nodes {
		agents[i] = nd.Agent
	}
	summary, err := agent.On(n.cfg.Network).Confirm(ctx, agents, slices.ContainsFunc(s.rec.Links, isFromClients))
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("the step did not take effect: %w", err)
	}
	return s.probed(summary, err)
}

func (n *Nemesis) rulesFor(receiver *node) []cluster.Rule {
	var rules []cluster.Rule
	for _, f := range n.links.faults {
		for _, link := range f.links {
			if link.To != receiver.slot {
				continue
			}
			rule := f.rule
			if rule.From = n.cfg.Network.Addresses().Client; link.From != history.Clients {
				rule.From = n.named(link.From).Addr()
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

// between lists the links from each of some nodes to each of others.
func between(from, to []*node) []history.Link {
	var links []history.Link
	for _, a := range from {
		for _, b := range without(to, a) {
			links = append(links, history.Link{From: a.slot, To: b.slot})
		}
	}
	return links
}

func bothWays(a, b []*node) []history.Link { return append(between(a, b), between(b, a)...) }
