package campaign_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/harness/campaign/internal/mutate"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const (
	diverged = "etcd/replicas-agree/diverged"
	lostKey  = "etcd/set/lost"
	panics   = "etcd/no-unplanned-exit/panic"
	// cancelled is a crash that comes after its try was cut short.
	cancelled = "etcd/no-unplanned-exit/exit"
	// misused comes after a step that broke the system's rules.
	misused = "etcd/roster/member-missing"
	// stalls is no finding, and leaves a run without a verdict.
	stalls = "stalls"
	// foreseen is no finding either, and ends a try that was heading for a familiar one.
	foreseen = "foreseen"
)

func hasVerb(c campaign.Case, verb string) bool {
	return slices.ContainsFunc(c.Scenario.Steps, func(s plan.Step) bool { return s.Verb == verb })
}

func shallow(c campaign.Case) bool { return slices.Contains(c.Scenario.Workload, "set") }

// threeBugs has a shallow bug with two symptoms, another with the same fingerprint, and a crash.
func threeBugs(c campaign.Case) []string {
	switch {
	case shallow(c) && c.Try && len(c.Scenario.Steps) > 2:
		return []string{lostKey} // the members were not compared
	case shallow(c):
		return []string{lostKey, diverged}
	case hasVerb(c, "stop") && hasVerb(c, "pause"):
		return []string{panics}
	case hasVerb(c, "kill") && c.Scenario.Set["pre-vote"] != "":
		return []string{diverged}
	}
	return nil
}

// newGuided returns a stand-in whose runs show what shows says. A try takes ten seconds, and logs a line for each of its verbs.
func newGuided(t *testing.T, shows func(campaign.Case) []string) *standIn {
	s := newStandIn(t, "runs: [{system: etcd, nemesis: default}]")
	s.Guided, s.Budget, s.Parallel = true, 20*time.Minute, 2
	s.Runner = func(ctx context.Context, c campaign.Case, dir string) results.Result {
		r := results.Result{Format: results.Format, Duration: 30 * time.Second}
		r.Verdict = checkers.Pass
		if notes := try.From(ctx); notes != nil {
			r.Verdict, r.Duration, notes.Functions = checkers.Inconclusive, 10*time.Second, []string{"db/wal.Save"}
			for _, step := range c.Scenario.Steps {
				notes.Lines = append(notes.Lines, fmt.Sprint(step.Verb, c.Scenario.Set))
			}
		}
		// No two runs end at the same moment, so the order in which they are noted is fixed.
		if pause.For(ctx, r.Duration-time.Duration(*c.Scenario.Seed%1e6)) != nil {
			r.Verdict = checkers.Inconclusive
			return r
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ran = append(s.ran, c)
		for _, id := range shows(c) {
			if id == stalls {
				r.Verdict = checkers.Inconclusive
				break
			}
			if id == foreseen {
				try.From(ctx).Foreseen = try.From(ctx).Familiar[0]
				break
			}
			f := checkers.Finding{Signature: path.Join(strings.Split(id, "/")[:3]...), Fingerprint: id, Summary: "<wrong>", From: time.Second}
			if id == misused {
				f.OperatorError = "clone n1"
			}
			if id == cancelled {
				try.From(ctx).Cut = f.From - 1
			}
			r.Verdict, r.Findings = checkers.Violation, append(r.Findings, f)
		}
		folder, err := results.Create(dir, fmt.Sprint("run-", len(s.ran)))
		r.Dir = folder.Dir
		file, unmade := folder.CreateHistory()
		log, unwritten := history.NewWriter(file, history.Header{System: "etcd"}, nil)
		for i := range c.Scenario.Steps {
			log.Append(history.Event{Step: &history.Step{ID: i + 1, Plan: i + 1, Outcome: history.Begin}})
		}
		if err := cmp.Or(err, unmade, unwritten, file.Close(), folder.WriteScenario(c.Scenario.Marshal())); err != nil {
			panic(err)
		}
		return r
	}
	return s
}

// skipIfShort is for campaigns that draw hundreds of plans, which is slow under the race detector.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it draws hundreds of plans")
	}
}

func entries(sum *campaign.Summary) []string {
	var all []string
	for _, g := range sum.Findings {
		all = append(all, fmt.Sprintf("%s %v needs %q", g.ID(), g.Symptoms, g.Needs))
	}
	slices.Sort(all)
	return all
}

func TestAGuidedCampaignGivesEachBugOneEntryAndStepsAroundIt(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, threeBugs)
	var last campaign.Progress
	s.Progress = func(p campaign.Progress) { last = p }
	sum := s.run(t)
	want := []string{
		panics + ` [] needs ["step pause, step stop"]`,
		diverged + ` [] needs ["setting pre-vote, step kill"]`,
		diverged + ` [` + lostKey + `] needs ["workload set"]`,
	}
	if got := entries(sum); !slices.Equal(got, want) || sum.Verdict != checkers.Violation {
		t.Fatalf("got a %s with\n%s", sum.Verdict, strings.Join(got, "\n"))
	}
	late := s.ran[len(s.ran)/2:]
	inTheWay := len(slices.DeleteFunc(slices.Clone(late), func(c campaign.Case) bool { return threeBugs(c) == nil }))
	if inTheWay == 0 || 5*inTheWay > 2*len(late) {
		t.Errorf("%d of the last %d runs met a known bug: want some, and at most two in five", inTheWay, len(late))
	}
	folders, err := results.Find(s.Dir)
	expect.NoError(t, err)
	if last.Bugs != 3 || sum.Tries < 5*sum.Runs.Total() || len(folders) != sum.Runs.Total() {
		t.Errorf("%s left %d folders, and the last progress was %+v", sum.Headline(), len(folders), last)
	}
	for _, part := range []string{"Guided search on etcd", "Needs workload set", "Also shows as " + lostKey, "Never reached: 1 of", "<polyline"} {
		if !strings.Contains(s.file(t, "index.html"), part) {
			t.Errorf("the index does not say %q", part)
		}
	}
	if again := s.run(t); !slices.Equal(entries(again), want) || !strings.Contains(s.file(t, "index.html"), "Never reached: 1 of") {
		t.Errorf("summarized again, the campaign has %q", entries(again))
	}
}

func TestASearchOpensWithEachWorkloadAloneAndRestsItsVerdictOnFaults(t *testing.T) {
	s := newGuided(t, func(campaign.Case) []string { return nil })
	s.Budget, s.Parallel = 4*time.Minute, 1
	sum, opened := s.run(t), map[plan.Word]bool{}
	for _, c := range s.ran[:7] {
		if len(c.Scenario.Steps) == 0 && len(c.Scenario.Workload) == 1 {
			opened[c.Scenario.Workload[0]] = true
		}
	}
	if len(opened) != 7 || sum.Runs.Pass == 0 {
		t.Errorf("the first tries ran %v alone: %s", opened, sum.Headline())
	}
	if i := slices.IndexFunc(s.ran, func(c campaign.Case) bool { return !c.Try && len(c.Scenario.Steps) == 0 }); i >= 0 {
		t.Errorf("a pass rests on\n%s", s.ran[i].Scenario.Marshal())
	}
}

// lostAfterKill has each workload tell of one lost write in its own words.
func lostAfterKill(c campaign.Case) (ids []string) {
	for _, w := range c.Scenario.Workload {
		if hasVerb(c, "kill") && w != plan.None {
			ids = append(ids, fmt.Sprint("etcd/", w, "/lost-by-", w))
		}
	}
	return ids
}

func TestANewSearchTriesEveryFaultBeforeItVariesAPlan(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, func(campaign.Case) []string { return nil })
	s.text, s.Budget, s.Parallel = "runs: [{system: etcd, nemesis: [kill, partition, replace, slow-disk], workload: set}]", time.Minute, 1
	s.run(t)
	var verbs []string
	for _, c := range s.ran[:4] {
		verbs = append(verbs, fmt.Sprint(c.Scenario.Steps[0].Verb, " on ", mutate.Count(c.Scenario.Nodes)))
	}
	if slices.Sort(verbs); !slices.Equal(verbs, []string{"kill on 3", "partition on 3", "replace on 3", "slow-disk on 3"}) {
		t.Errorf("the first tries began with %v", verbs)
	}
}

func TestAFaultWhoseTurnAKnownBugSpoiltGetsAnotherWithoutItsWorkload(t *testing.T) {
	skipIfShort(t)
	// Like a time-out, the crash needs the workload and any fault, so no one route bars it.
	s := newGuided(t, func(c campaign.Case) []string {
		if shallow(c) && len(c.Scenario.Steps) > 0 {
			return []string{panics}
		}
		return nil
	})
	s.Budget = 10 * time.Minute
	s.run(t)
	var spoilt, again int
	for _, c := range s.ran {
		switch {
		case c.Why == "try a fault again, clear of a known bug":
			again++
			if shallow(c) {
				t.Errorf("the second turn has the workloads %v", c.Scenario.Workload)
			}
		case shallow(c) && (c.Why == "try a fault at its worst" || c.Why == "try an everyday fault"):
			spoilt++
			if again > 1 {
				t.Errorf("a late turn has the workloads %v", c.Scenario.Workload)
			}
		}
	}
	if again < spoilt/2 || again > spoilt || spoilt < 2 {
		t.Errorf("%d turns were spoilt, and %d were given again", spoilt, again)
	}
}

func TestTheShareOfCrashPointsGoesToAllOtherPlansWhereThereAreNone(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, func(campaign.Case) []string { return nil })
	s.text, s.Budget = "runs: [{system: etcd, nemesis: [kill, partition]}]", 10*time.Minute
	s.run(t)
	count := map[string]int{}
	for _, c := range s.ran {
		count[c.Why]++
	}
	if fresh, calm := count["try a fresh plan"], count["run a workload with no fault"]; 4*fresh > len(s.ran) || 6*calm > len(s.ran) || calm < 10 {
		t.Errorf("of %d runs: %v", len(s.ran), count)
	}
}

func TestOneFaultsWrongDataIsOneBugAndExcusesNoOtherFinding(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, lostAfterKill)
	s.text, s.Budget = "runs: [{system: etcd, nemesis: kill, nodes: 3}]", 5*time.Minute
	sum := s.run(t)
	confirming := slices.DeleteFunc(slices.Clone(s.ran), func(c campaign.Case) bool { return !strings.HasPrefix(c.Why, "confirm") })
	if len(sum.Findings) != 1 || len(confirming) > 2 {
		t.Fatalf("%d runs confirmed %q", len(confirming), entries(sum))
	}
	known := newGuided(t, func(c campaign.Case) []string {
		// The ordinary runs that explore show nothing, so only one that confirms can fail the campaign.
		if !c.Try && !strings.HasPrefix(c.Why, "confirm") {
			return nil
		}
		return lostAfterKill(c)
	})
	known.text, known.Budget = s.text, s.Budget
	for _, w := range []plan.Word{"register", "set", "lock", "watch", "mixed", "append"} {
		known.Known = append(known.Known, campaign.Known{Signature: "etcd/" + w + "/lost-by-" + w, Reason: "reported"})
	}
	if sum := known.run(t); sum.Verdict != checkers.Violation {
		t.Errorf("nobody has listed the finding of lease, and yet: %s", sum.Markdown())
	}
}

func TestAKnownBugExcusesNoSymptomThatOnlyTriesShow(t *testing.T) {
	s := newGuided(t, func(c campaign.Case) []string {
		switch {
		case shallow(c) && c.Try:
			return []string{lostKey, diverged}
		case shallow(c):
			return []string{diverged}
		}
		return nil
	})
	s.Budget = 3 * time.Minute
	if sum := s.run(t); len(sum.Findings) != 1 || !slices.Equal(sum.Findings[0].Symptoms, []string{lostKey}) {
		t.Fatalf("got %s", sum.Markdown())
	}
	s.Known = []campaign.Known{{Signature: diverged, Reason: "reported"}}
	if sum := s.run(t); sum.Verdict != checkers.Inconclusive || !strings.Contains(sum.Markdown(), "no ordinary run has confirmed "+lostKey) {
		t.Errorf("with only the cause listed, got %s", sum.Markdown())
	}
	s.Known = append(s.Known, campaign.Known{Signature: lostKey, Reason: "reported"})
	if sum := s.run(t); sum.Verdict != checkers.Pass {
		t.Errorf("with both listed, got %s", sum.Markdown())
	}
	if !slices.ContainsFunc(s.ran, func(c campaign.Case) bool { return !c.Try && len(c.Scenario.Steps) > 0 }) {
		t.Error("the pass rests only on the run that confirmed the bug, which had no fault")
	}
}

func TestWhatFollowsAMutantsOperatorErrorFailsNoCampaign(t *testing.T) {
	s := newGuided(t, func(campaign.Case) []string { return []string{misused} })
	s.Budget = 2 * time.Minute
	if sum := s.run(t); sum.Verdict != checkers.Inconclusive || len(sum.Findings) > 0 {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestAResumedCampaignConfirmsWhatItsLastTryShowed(t *testing.T) {
	s := newGuided(t, func(c campaign.Case) []string { return map[bool][]string{true: {panics}}[c.Round < 2] })
	s.text, s.Budget, s.interrupt = "runs: [{system: etcd, seeds: 2}]", 0, 35*time.Second
	s.run(t)
	s.interrupt = 0
	if sum := s.run(t); sum.Verdict != checkers.Violation {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestOnlyASystemThatRunsAloneIsTriedOnOneNode(t *testing.T) {
	skipIfShort(t)
	for system, want := range map[string]bool{"etcd": true, "consul": false} {
		s := newGuided(t, func(campaign.Case) []string { return nil })
		s.text, s.Budget = "runs: [{system: "+system+", nemesis: kill, workload: set}]", 3*time.Minute
		s.run(t)
		alone := func(c campaign.Case) bool { return c.Scenario.Nodes[""]+c.Scenario.Nodes["server"] == 1 }
		if got := slices.ContainsFunc(s.ran, alone); got != want {
			t.Errorf("%s ran on one node: %v", system, got)
		}
	}
}

func TestARareBugGetsLongerRunsToConfirmIt(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, func(c campaign.Case) []string {
		if shallow(c) && (c.Try || c.Scenario.TimeLimit.Std() >= 30*time.Second) {
			return []string{lostKey}
		}
		return nil
	})
	s.Budget = 5 * time.Minute
	if sum := s.run(t); len(sum.Findings) != 1 {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestAClusterThatSeldomGetsStuckGetsMoreRunsOfTheSameLength(t *testing.T) {
	skipIfShort(t)
	const stuck = "etcd/no-stuck-member/stuck-leaving"
	for showsIn, want := range map[int]checkers.Verdict{7: checkers.Violation, 8: checkers.Inconclusive} {
		var seen bool
		var lengths []int
		s := newGuided(t, func(c campaign.Case) []string {
			if c.Why == "confirm "+stuck {
				lengths = append(lengths, len(c.Scenario.Steps))
			}
			if first := !seen && c.Try && len(c.Scenario.Steps) > 0; first || !c.Try && len(lengths) == showsIn {
				seen = true
				return []string{stuck}
			}
			return nil
		})
		s.Budget, s.Parallel = 4*time.Minute, 4
		if sum := s.run(t); sum.Verdict != want || len(lengths) != 7 || len(slices.Compact(slices.Clone(lengths))) != 1 {
			t.Errorf("if run %d shows it, got a %s after runs of %v steps", showsIn, sum.Verdict, lengths)
		}
	}
}

func TestALeadIsConfirmedByThePlanOfALaterTry(t *testing.T) {
	skipIfShort(t)
	for _, id := range []string{panics, "etcd/no-stuck-member/stuck-leaving"} {
		// Every try with a step shows it, and of their plans only the second does so in an ordinary run.
		var seeds []int64
		s := newGuided(t, func(c campaign.Case) []string {
			if c.Try && len(c.Scenario.Steps) > 0 {
				seeds = append(seeds, *c.Scenario.Seed)
				return []string{id}
			}
			if len(seeds) > 1 && *c.Scenario.Seed == seeds[1] {
				return []string{id}
			}
			return nil
		})
		s.Budget = 4 * time.Minute
		if sum := s.run(t); len(sum.Findings) != 1 {
			t.Errorf("%s: got %s", id, sum.Markdown())
		}
	}
}

func TestWhatOnlyATryShowsIsNeitherAFindingNorAPass(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, func(c campaign.Case) []string {
		if c.Try && hasVerb(c, "pause") {
			return []string{panics}
		}
		return nil
	})
	s.Budget = 5 * time.Minute
	sum := s.run(t)
	if sum.Verdict != checkers.Inconclusive || len(sum.Findings) > 0 || !strings.Contains(sum.Markdown(), "no ordinary run has confirmed") {
		t.Errorf("got %s", sum.Markdown())
	}
	s.Known = []campaign.Known{{Signature: panics, Reason: "reported"}}
	if sum := s.run(t); sum.Verdict != checkers.Pass {
		t.Errorf("once it is known, got %s", sum.Markdown())
	}
}

func TestWhatCuttingATryShortBringsAboutIsNoLead(t *testing.T) {
	s := newGuided(t, func(c campaign.Case) []string { return map[bool][]string{true: {cancelled}}[c.Try] })
	s.Budget = 2 * time.Minute
	if sum := s.run(t); sum.Verdict != checkers.Pass || sum.Runs.Total() != 1 {
		t.Errorf("got %s", sum.Markdown())
	}
}

func wantDoubt(t *testing.T, sum *campaign.Summary, reason string) {
	t.Helper()
	if sum.Verdict != checkers.Inconclusive || !strings.Contains(sum.Markdown(), reason) {
		t.Errorf("want no verdict, as %s; got %s", reason, sum.Markdown())
	}
}

func TestATryThatWasOnlyHeadingForABugDoesNotGiveItsPlan(t *testing.T) {
	skipIfShort(t)
	const stuck = "etcd/no-stuck-member/stuck-leaving"
	s := newGuided(t, func(c campaign.Case) []string {
		if strings.HasPrefix(c.Why, "shrink") {
			return []string{foreseen}
		}
		return map[bool][]string{true: {stuck}}[len(c.Scenario.Steps) > 0 && len(c.Scenario.Workload) > 1]
	})
	s.Budget = 4 * time.Minute
	sum := s.run(t)
	if len(sum.Findings) != 1 || len(sum.Findings[0].Needs) == 0 || strings.Contains(sum.Findings[0].Needs[0], "workload") {
		t.Fatalf("got %s", sum.Markdown())
	}
	kept, err := os.ReadFile(sum.Findings[0].Plan)
	if err != nil || strings.Contains(string(kept), "workload: none") {
		t.Errorf("%v: the kept plan never showed the bug:\n%s", err, kept)
	}
}

func TestAGuidedPassRestsOnAnOrdinaryRun(t *testing.T) {
	s := newGuided(t, func(campaign.Case) []string { return nil })
	s.text, s.Budget = "runs: [{system: etcd, seeds: 4}]", 0
	if sum := s.run(t); sum.Verdict != checkers.Pass || sum.Runs.Pass != 1 || sum.Tries != 3 {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestWhatCannotBeGuidedIsRefused(t *testing.T) {
	for want, change := range map[string]func(*standIn){
		"has only scenarios":         func(s *standIn) { s.text = "runs: [{scenario: sound}]" },
		"combined with an upgrade":   func(s *standIn) { s.text = "runs: [{system: etcd, version: 3.6.12, upgrade-to: 3.7.4}]" },
		"only a guided campaign has": func(s *standIn) { s.Guided, s.Corpus = false, "corpus" },
		"is not a folder":            func(s *standIn) { s.Corpus = "guide.go" },
		"with --guided":              func(s *standIn) { s.Budget = time.Second; s.run(t); s.Guided = false },
		"search.json is not": func(s *standIn) {
			expect.NoError(t, os.WriteFile(filepath.Join(s.Dir, "search.json"), []byte("{}"), 0o644))
		},
	} {
		s := newGuided(t, threeBugs)
		change(s)
		_, err := s.open()
		expect.Error(t, err, want)
	}
}

func TestEachShardRestsItsPassOnAnOrdinaryRun(t *testing.T) {
	s := newGuided(t, func(campaign.Case) []string { return nil })
	s.text, s.Budget, s.Shard = "runs: [{system: etcd, seeds: 4}]", 0, campaign.Shard{Index: 1, Count: 4}
	if sum := s.run(t); sum.Verdict != checkers.Pass {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestAReplayDoesNotCountAMutantsOperatorError(t *testing.T) {
	s := newGuided(t, func(campaign.Case) []string { return []string{panics, misused} })
	s.Budget, s.Replays = 3*time.Minute, 1
	if sum := s.run(t); len(sum.Findings) != 1 || sum.Findings[0].Replayed.Shown != 1 {
		t.Errorf("got %s", sum.Markdown())
	}
}

func TestAKnownFingerprintConfirmsNoFindingThatOnlySharesItsSignature(t *testing.T) {
	s := newGuided(t, func(c campaign.Case) []string {
		return map[bool][]string{true: {panics}, false: {panics + "/nil-map"}}[c.Try]
	})
	s.Budget, s.Known = 3*time.Minute, []campaign.Known{{Fingerprint: panics + "/nil-map", Reason: "reported"}}
	wantDoubt(t, s.run(t), "no ordinary run has confirmed "+panics+",")
}
