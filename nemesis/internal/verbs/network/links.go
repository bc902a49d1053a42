package network

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func fromClients(chosen nodes.List) []history.Link {
	var links []history.Link
	for _, nd := range chosen {
		links = append(links, history.Link{From: history.Clients, To: nd.Slot})
	}
	return links
}

func parseLink(link plan.Word) (from, to plan.Target, both bool, err error) {
	a, b, ok := strings.Cut(string(link), "->")
	a, both = strings.CutSuffix(a, "<")
	if !ok {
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

// selection is some links, with the nodes and the words that describe them.
type selection struct {
	text   string
	chosen nodes.List
	links  []history.Link
}

func resolveLinks(ctx context.Context, s *steps.Step, written []plan.Word) (selection, error) {
	var (
		c     selection
		texts []string
		// A symbol means the same node in every link.
		ends = map[plan.Target]nodes.List{}
	)
	for _, link := range written {
		from, to, both, _ := parseLink(link)
		for _, end := range []plan.Target{from, to} {
			if ends[end] != nil {
				continue
			}
			chosen, err := s.Resolve(ctx, plan.Targets{end}, c.chosen...)
			if err != nil {
				return selection{}, err
			}
			ends[end], c.chosen = chosen, append(c.chosen, chosen.Without(c.chosen...)...)
		}
		arrow, links := " -> ", nodes.Between(ends[from], ends[to])
		if both {
			arrow, links = " <-> ", nodes.BothWays(ends[from], ends[to])
		}
		c.links, texts = append(c.links, links...), append(texts, ends[from].String()+arrow+ends[to].String())
	}
	c.text = strings.Join(texts, ", ")
	return c, nil
}
