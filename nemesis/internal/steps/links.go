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
	// The probe of a client's link is an ordinary dial, whose packets the rule counts too.
	var probes cluster.Tally
	s.Lasts(Fault{
		HealText: "restore the links",
		Undo: func(ctx context.Context, heal *Step) error {
			if err := heal.Probed(c.RemoveLinkFault(ctx, fault)); err != nil {
				return err
			}
			met, err := c.CountPackets(ctx, fault)
			if err != nil {
				return err
			}
			if met.Seen <= probes.Seen {
				met = cluster.Tally{}
			}
			heal.recordPackets(met)
			return nil
		},
	})
	err := s.Probed(c.AddLinkFault(ctx, fault))
	if err == nil && fault.HitsClients() {
		probes, err = c.CountPackets(ctx, fault)
	}
	return err
}

func (s *Step) recordPackets(met cluster.Tally) {
	r := &s.Record
	r.Packets = &history.Packets{Seen: met.Seen, Held: met.Held, Dropped: met.Dropped, Duplicated: met.Duplicated, Overflowed: met.Overflowed}
	r.Probe += fmt.Sprintf("; the fault met %d packets", met.Seen)
	if met.Held > 0 {
		mean := met.Waited / time.Duration(met.Held)
		r.Probe += fmt.Sprintf(", held %d for %v on average", met.Held, mean.Round(100*time.Microsecond))
	}
	if met.Duplicated > 0 {
		r.Probe += fmt.Sprintf(", duplicated %d", met.Duplicated)
	}
	r.Probe += fmt.Sprintf(" and dropped %d", met.Dropped)
	if met.Overflowed > 0 {
		r.Probe += fmt.Sprintf("; %d more were lost for lack of room", met.Overflowed)
	}
}
