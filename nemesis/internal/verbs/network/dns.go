package network

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// DNS is the verb "dns".
var DNS = plan.Kind{
	Verb:   "dns",
	Doc:    "give the DNS queries of nodes stale answers, no answer, or NXDOMAIN",
	New:    func() plan.Args { return &dnsFault{} },
	Lasts:  true,
	Effect: history.NamesWrong,
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(ability.UseNames) {
			return nil
		}
		// A stale answer is wrong only once a node has moved, which a random plan seldom arranges.
		answer := plan.Pick(d, cluster.NoAnswer, cluster.NoAnswer, cluster.NXDomain, cluster.NXDomain, cluster.Stale)
		return []plan.Step{{Args: &dnsFault{steps.On(plan.Pick(d, steps.DrawTarget(d), plan.All)), plan.Word(answer)}, For: d.Length()}}
	},
}

var dnsTexts = map[cluster.DNSAnswer]string{
	cluster.Stale:    "give %s stale DNS answers",
	cluster.NoAnswer: "leave the DNS queries of %s unanswered",
	cluster.NXDomain: "answer the DNS queries of %s with NXDOMAIN",
}

type dnsFault struct {
	steps.OnNodes
	Answer plan.Word `yaml:"answer" empty:"no"`
}

func (a *dnsFault) answer() cluster.DNSAnswer {
	return cmp.Or(cluster.DNSAnswer(a.Answer), cluster.NoAnswer)
}

func (a *dnsFault) Check(s *plan.Scope) error {
	valid := nearest.Check("answer", string(a.answer()), string(cluster.NoAnswer), string(cluster.NXDomain), string(cluster.Stale))
	return cmp.Or(s.Targets(a.Nodes), valid, s.Need(ability.UseNames))
}

func (a *dnsFault) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := s.Resolve(ctx, a.Nodes)
	if err != nil {
		return err
	}
	s.Begin(fmt.Sprintf(dnsTexts[a.answer()], chosen), chosen...)
	s.Lasts(steps.Fault{
		HealText: "mend the DNS of " + chosen.String(),
		Undo: func(ctx context.Context, heal *steps.Step) error {
			var queries atomic.Int64
			err := steps.Each(chosen, func(nd *nodes.Node) error {
				met, err := nd.EndDNSFault(ctx, s.ID())
				queries.Add(met)
				return err
			})
			// A query is a packet, and a fault that met none has changed nothing.
			heal.Record.Packets = &history.Packets{Seen: queries.Load()}
			return heal.Probed(fmt.Sprintf("the fault met %d queries", queries.Load()), err)
		},
	})
	return s.Probed("the nodes ask their agents' resolvers", steps.Each(chosen, func(nd *nodes.Node) error {
		return nd.BeginDNSFault(ctx, cluster.DNSFault{ID: s.ID(), Answer: a.answer()})
	}))
}
