package planted_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/history"
)

var (
	searchBudget = flag.Duration("search-budget", time.Minute, "the budget of each campaign in BenchmarkSearch")
	searchSeed   = flag.Int64("search-seed", 1, "the seed of each campaign in BenchmarkSearch")
)

// joined holds for a node that did not found the cluster.
var joined = via("n1", "n2", "n3").not()

// othersDown holds if at least so many members have stopped, besides the request's node and the member that it names.
func othersDown(count int) condition {
	return func(h *hub, r request) bool {
		down := slices.DeleteFunc(slices.Clone(h.members), func(m history.Member) bool {
			return m.ID == r.via.ID || m.ID == r.Key || h.process(m.Name) != nil
		})
		return len(down) >= count
	}
}

func moved(h *hub, r request) bool {
	return slices.ContainsFunc(h.members, func(m history.Member) bool { return m.ID == r.via.ID && m.Addr != r.via.Addr })
}

func isLearner(h *hub, r request) bool { return h.roles[r.via.ID] == history.Learner }

// hardest holds defects that each need several things to come together. Each is a panic with its name.
var hardest = map[string]condition{
	"a learner restarts":                     is("start").and(restarted, isLearner),
	"a member is removed while one is down":  is("remove").and(othersDown(1)),
	"a member moves while one is down":       is("start").and(moved, othersDown(1)),
	"a successor starts while one is down":   is("start").and(joined, condition(restarted).not(), othersDown(1), removedOne),
	"a newcomer stops in its second life":    is("stop").and(joined, restarted),
	"a restarted newcomer compacts":          is("compact").and(joined, restarted),
	"a restarted node locks after a removal": is("acquire").and(restarted, removedOne),
	"the last member standing is stopped":    is("stop").and(restarted, othersDown(2)),
}

func removedOne(h *hub, _ request) bool { return len(h.removed) > 0 }

func panicsAtHardest(h *hub, r request) response {
	for name, met := range hardest {
		if met(h, r) {
			return met.exits("panic: "+name+goStack, 2)(h, r)
		}
	}
	return h.serve(r)
}

// BenchmarkSearch counts the hardest defects that a campaign finds, with guidance and without.
func BenchmarkSearch(b *testing.B) {
	clustertest.Need(b, local.New())
	for _, kind := range []string{"guided", "unguided"} {
		b.Run(kind, func(b *testing.B) {
			o := campaign.Options{Seed: searchSeed, Budget: *searchBudget, Parallel: 2, Guided: kind == "guided"}
			sum := runCampaign(b, "nemesis: [default, membership], nodes: 3", panicsAtHardest, o)
			var found int
			for name := range hardest {
				i := slices.IndexFunc(sum.Findings, func(g *campaign.Group) bool { return strings.Contains(g.Summary, name) })
				if i >= 0 {
					found++
					b.Logf("%s: after %v", name, sum.Findings[i].After.Round(time.Second))
				}
			}
			b.Log(sum.Headline())
			b.ReportMetric(float64(found), "defects")
			b.ReportMetric(0, "ns/op")
		})
	}
}
