package campaign_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// kept counts the files on one shelf of the corpus.
func (s *standIn) kept(shelf string) int {
	files, _ := os.ReadDir(filepath.Join(s.Corpus, "etcd", shelf)) // a missing folder holds none
	return len(files)
}

func TestABugStaysInTheCorpusOfACampaignThatLacksItsSetting(t *testing.T) {
	skipIfShort(t)
	s := newGuided(t, func(c campaign.Case) []string {
		return map[bool][]string{true: {panics}}[c.Scenario.Set["pre-vote"] != ""]
	})
	s.Corpus, s.Budget = t.TempDir(), 4*time.Minute
	s.run(t)
	s.text, s.Dir = "runs: [{system: etcd, nemesis: default, vary: false}]", t.TempDir()
	sum := s.run(t)
	if s.kept("bugs") != 1 || sum.Verdict != checkers.Pass || !strings.Contains(sum.Markdown(), "were not run") {
		t.Errorf("%d bugs are left after %s", s.kept("bugs"), sum.Markdown())
	}
}

func TestACorpusCarriesABugFromNightToNightUntilItIsMended(t *testing.T) {
	skipIfShort(t)
	corpus, shown := t.TempDir(), []string{panics}
	night := func(version string, interrupt time.Duration) (*standIn, *campaign.Summary) {
		s := newGuided(t, func(c campaign.Case) []string {
			if hasVerb(c, "pause") {
				return shown
			}
			return nil
		})
		s.text, s.Corpus, s.Budget, s.interrupt = "runs: [{system: etcd, nemesis: default, version: "+version+"}]", corpus, 4*time.Minute, interrupt
		return s, s.run(t)
	}
	s, _ := night("3.5.0", 2*time.Minute)
	s.interrupt, s.Replays = 0, 2
	if sum := s.run(t); len(sum.Findings) != 1 || sum.Findings[0].Replayed.Shown != 2 || sum.Spent > s.Budget || s.kept("bugs") != 1 || s.kept("plans") == 0 {
		t.Fatalf("the resumed campaign kept %d bugs and %d plans: %s", s.kept("bugs"), s.kept("plans"), sum.Markdown())
	}
	if _, sum := night("3.5.21", 0); len(sum.Findings) != 1 || sum.Findings[0].After > 40*time.Second {
		t.Errorf("the next version must fail after one try and one run: %s", sum.Markdown())
	}
	shown = []string{stalls}
	if _, sum := night("3.7.4", 0); sum.Verdict != checkers.Inconclusive || s.kept("bugs") != 1 {
		t.Errorf("a night without verdicts left %d bugs: %s", s.kept("bugs"), sum.Markdown())
	}
	shown = nil
	s, sum := night("3.7.4", 0)
	if sum.Verdict != checkers.Pass || s.kept("bugs") != 0 {
		t.Errorf("the mended version left %d bugs: %s", s.kept("bugs"), sum.Markdown())
	}
	if i := slices.IndexFunc(s.ran, func(c campaign.Case) bool { return c.Scenario.Version != "v3.7.4" }); i >= 0 {
		t.Errorf("a plan kept its old version:\n%s", s.ran[i].Scenario.Marshal())
	}
}

// nextNight runs a campaign that finds a bug in plans with a pause, and returns a stand-in that has its corpus.
func nextNight(t *testing.T, bug []string, shows func(campaign.Case) []string) *standIn {
	t.Helper()
	skipIfShort(t)
	first, next := newGuided(t, func(c campaign.Case) []string { return map[bool][]string{true: bug}[hasVerb(c, "pause")] }), newGuided(t, shows)
	first.Corpus, first.Budget = t.TempDir(), 4*time.Minute
	if sum := first.run(t); len(sum.Findings) != 1 {
		t.Fatalf("got %s", sum.Markdown())
	}
	next.Corpus, next.Budget = first.Corpus, 8*time.Minute
	return next
}

func TestAKnownSymptomExcusesNoCauseThatOnlyTriesShow(t *testing.T) {
	s := nextNight(t, []string{lostKey, diverged}, func(c campaign.Case) []string {
		if c.Try {
			return map[bool][]string{true: {diverged}}[hasVerb(c, "pause") && c.Round > 8]
		}
		return map[bool][]string{true: {lostKey}}[hasVerb(c, "pause")]
	})
	s.Known = []campaign.Known{{Signature: lostKey, Reason: "reported"}}
	wantDoubt(t, s.run(t), "no ordinary run has confirmed "+diverged)
}

func TestABugThatNoRunCouldCheckKeepsACampaignFromPassing(t *testing.T) {
	s := nextNight(t, []string{panics}, func(c campaign.Case) []string {
		return map[bool][]string{true: {stalls}}[strings.HasPrefix(c.Why, "confirm")]
	})
	wantDoubt(t, s.run(t), "whether the corpus's bug "+panics+" is still there")
}

func TestTheRunOfAKnownBugCarriesNoPass(t *testing.T) {
	s := nextNight(t, []string{panics}, func(c campaign.Case) []string {
		return map[bool][]string{true: {panics}}[hasVerb(c, "pause")]
	})
	s.Known, s.Budget, s.Parallel = []campaign.Known{{Signature: panics, Reason: "reported"}}, 50*time.Second, 1
	wantDoubt(t, s.run(t), "those of known bugs")
}

func TestABugThatAKnownOneMayHideIsNotForgotten(t *testing.T) {
	const old = "etcd/watch/missing-put"
	// A crash may come before the plan reaches the bug, and a wrong answer of another workload cannot hide it.
	for other, hides := range map[string]bool{panics: true, old: false} {
		s := nextNight(t, []string{lostKey}, func(c campaign.Case) []string {
			return map[bool][]string{true: {other}}[c.Why == "confirm "+lostKey]
		})
		s.Known, s.Budget = []campaign.Known{{Signature: plan.Word(other), Reason: "reported"}}, 4*time.Minute
		sum := s.run(t)
		if doubted := strings.Contains(sum.Markdown(), lostKey+" is still there"); doubted != hides || (s.kept("bugs") == 2) != hides {
			t.Errorf("behind %s, %d bugs are left after %s", other, s.kept("bugs"), sum.Markdown())
		}
	}
}

func TestABugThatOtherSettingsDoNotShowIsNotForgotten(t *testing.T) {
	for _, key := range []string{"rate: 1", "set: {snapshot-count: 77}"} {
		s := nextNight(t, []string{panics}, func(campaign.Case) []string { return nil })
		s.text, s.Budget = "runs: [{system: etcd, nemesis: default, "+key+"}]", 4*time.Minute
		sum := s.run(t)
		if sum.Verdict != checkers.Pass || s.kept("bugs") != 1 || !slices.ContainsFunc(s.ran, func(c campaign.Case) bool { return c.Why == "confirm "+panics }) {
			t.Errorf("with %s, %d bugs are left after %s", key, s.kept("bugs"), sum.Markdown())
		}
		if made, again := len(s.ran), s.run(t); again.Verdict != checkers.Pass || len(s.ran) != made {
			t.Errorf("with %s, the finished campaign made %d more runs: %s", key, len(s.ran)-made, again.Markdown())
		}
	}
}
