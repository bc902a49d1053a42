package steps

import (
	"context"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
)

// ImpairLinks begins the step, and applies the rule to the links until the step is undone.
func (s *Step) ImpairLinks(ctx context.Context, text string, chosen nodes.List, links []history.Link, rule cluster.Rule) error {
	if len(links) == 0 {
		return Skip("there is no link to act on")
	}
	rule.ID, s.Record.Links = s.ID(), links
	c, fault := s.Cluster, nodes.LinkFault{Links: links, Rule: rule}
	s.Begin(text, chosen...)
	// A link from the clients is probed with an ordinary dial, whose packets the rule counts
	// too. They are noted here, so that a fault which saw no other packet is recorded as
	// having seen none.
	var probes cluster.Tally
	s.Lasts(Fault{
		HealText: "restore the links",
		Undo: func(ctx context.Context, heal *Step) error {
			if err := heal.Probed(c.RemoveLinkFault(ctx, fault)); err != nil {
				return err
			}
			matched, err := c.CountPackets(ctx, fault)
			if err != nil {
				return err
			}
			if matched.Seen <= probes.Seen {
				matched = cluster.Tally{}
			}
			heal.recordPackets(matched)
			return nil
		},
	})
	err := s.Probed(c.AddLinkFault(ctx, fault))
	if err == nil && fault.HitsClients() {
		probes, err = c.CountPackets(ctx, fault)
	}
	return err
}

func (s *Step) recordPackets(matched cluster.Tally) {
	r := &s.Record
	r.Packets = &history.Packets{Seen: matched.Seen, Held: matched.Held, Dropped: matched.Dropped, Duplicated: matched.Duplicated, Overflowed: matched.Overflowed}
	r.Probe += fmt.Sprintf("; the fault met %d packets", matched.Seen)
	if matched.Held > 0 {
		mean := matched.Waited / time.Duration(matched.Held)
		r.Probe += fmt.Sprintf(", held %d for %v on average", matched.Held, mean.Round(100*time.Microsecond))
	}
	if matched.Duplicated > 0 {
		r.Probe += fmt.Sprintf(", duplicated %d", matched.Duplicated)
	}
	r.Probe += fmt.Sprintf(" and dropped %d", matched.Dropped)
	if matched.Overflowed > 0 {
		r.Probe += fmt.Sprintf("; %d more were lost for lack of room", matched.Overflowed)
	}
}
