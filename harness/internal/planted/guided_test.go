package planted_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
)

// runCampaign runs random plans on a stand-in with a defect. keys are those of the campaign's one entry.
func runCampaign(t testing.TB, keys string, d defect, o campaign.Options) *campaign.Summary {
	file, err := campaign.Parse("c.yaml", strings.NewReader("runs: [{system: stand-in, "+keys+"}]"))
	expect.NoError(t, err)
	options := func(h *hub, dir string) harness.Options {
		o := harness.Options{Runtime: local.New(), Out: dir, Systems: []systems.System{standIn(h)}, Progress: h.follow}
		withLearners(&o)
		o.Systems[0].Workloads = nil // fleet's client knows only the plain stand-in
		return o
	}
	c, err := campaign.New(file, campaign.Catalog{Harness: options(nil, "")})
	expect.NoError(t, err)
	o.Dir, o.MaxSize = t.TempDir(), 1<<30
	o.Runner = func(ctx context.Context, c campaign.Case, dir string) (r results.Result) {
		job, err := harness.Prepare(c.Scenario, options(startHub(t, d), dir))
		if err == nil {
			r, err = job.Run(ctx)
		}
		if err != nil {
			t.Error(err)
		}
		return r
	}
	session, err := c.Open(o)
	expect.NoError(t, err)
	sum, err := session.Run(t.Context())
	expect.NoError(t, err)
	return sum
}

func TestAGuidedCampaignFindsADefectConfirmsItAndLearnsWhatItNeeds(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	forgets := is("read").and(restarted).ignored()
	var (
		ran  []campaign.Case
		last campaign.Progress
	)
	sum := runCampaign(t, "nemesis: kill, workload: register, nodes: 3, time-limit: 1s, seeds: 2", forgets, campaign.Options{
		Seed: new(int64(1)), Parallel: 1, Guided: true,
		Ended:    func(c campaign.Case, _ results.Result) { ran = append(ran, c) },
		Progress: func(p campaign.Progress) { last = p },
	})
	if sum.Verdict != checkers.Violation || len(sum.Findings) != 1 || !slices.Equal(sum.Findings[0].Needs, []string{"step kill, workload register"}) {
		t.Fatal(sum.Markdown())
	}
	if !ran[0].Try || ran[1].Try || last.States == 0 {
		t.Errorf("the runs were %+v, and reached %+v", ran, last)
	}
	shown, err := results.Folder{Dir: sum.Findings[0].Dirs[0]}.History()
	expect.NoError(t, err)
	if shown.End().Interrupted {
		t.Error("the run that is reported did not go to its end")
	}
}

func TestAHastyTryWaitsForNoFinalReadAndCannotPass(t *testing.T) {
	clustertest.Need(t, local.New())
	t.Parallel()
	h := startHub(t, is("read").and(since(history.PhaseFinal)).instead(func(*hub, request) response { return response{withheld: true} }))
	sc := &plan.Scenario{System: "stand-in", Workload: []plan.Word{"register"}, TimeLimit: 1}
	job, err := harness.Prepare(sc, harness.Options{Runtime: local.New(), Out: t.TempDir(), Systems: []systems.System{standIn(h)}, Progress: h.follow})
	expect.NoError(t, err)
	hasty := &try.Try{Hasty: true, Ends: func([]checkers.Finding) bool { return true }}
	r, err := job.Run(try.With(t.Context(), hasty))
	expect.NoError(t, err)
	if r.Verdict != checkers.Inconclusive || hasty.Cut == 0 {
		t.Errorf("the try was cut at %v, with %s", hasty.Cut, told(r))
	}
}
