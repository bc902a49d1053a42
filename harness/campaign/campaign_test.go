package campaign_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems/custom"
)

const matrix = "runs:\n- {system: etcd, version: [3.5.0, 3.7.4], seeds: 5}\n- {system: consul, seeds: 2}\n"

func plans(cases []campaign.Case) []string {
	var texts []string
	for _, c := range cases {
		texts = append(texts, string(c.Scenario.Marshal()))
	}
	return slices.Sorted(slices.Values(texts))
}

func inRounds(outcome string, rounds ...int) func(campaign.Case) string {
	return func(c campaign.Case) string {
		if slices.Contains(rounds, c.Round) {
			return outcome
		}
		return "pass"
	}
}

func once(outcome string) func(campaign.Case) string {
	return func(campaign.Case) (now string) {
		now, outcome = outcome, "pass"
		return now
	}
}

func TestShardsTogetherRunExactlyTheWhole(t *testing.T) {
	whole, parts := newStandIn(t, matrix), newStandIn(t, matrix)
	whole.run(t)
	for i := range 3 {
		parts.Shard = campaign.Shard{Index: i + 1, Count: 3}
		if sum := parts.run(t); sum.Verdict != checkers.Pass || sum.Runs.Pass < 3 {
			t.Errorf("shard %d: %+v", i+1, sum)
		}
	}
	if want := plans(whole.ran); len(slices.Compact(plans(whole.ran))) != 12 || !slices.Equal(plans(parts.ran), want) {
		t.Errorf("the shards ran %d plans, and the whole %d", len(parts.ran), len(want))
	}
	if found, err := results.Find(parts.Dir); err != nil || len(found) != 12 {
		t.Errorf("found %d runs: %v", len(found), err)
	}
}

func TestMergesShardsAndMissesNone(t *testing.T) {
	s := newStandIn(t, matrix)
	s.outcome, s.MaxSize, s.Known = inRounds(bug, 2), 0, []campaign.Known{{Signature: bug, Reason: "old"}}
	for i, want := range []checkers.Verdict{checkers.Inconclusive, checkers.Inconclusive, checkers.Pass} {
		s.Shard = campaign.Shard{Index: i + 1, Count: 3}
		s.run(t)
		merged, err := campaign.Merged(s.Dir, s.Dir)
		if err != nil || len(merged) != 1 {
			t.Fatalf("%d campaigns: %v", len(merged), err)
		}
		sum := merged[0]
		if sum.Verdict != want || len(sum.Reasons) != 2-i || sum.Runs.Total() != len(s.ran) {
			t.Errorf("with %d shards:\n%s", i+1, sum.Markdown())
		}
		if want == checkers.Pass && (len(sum.Cells) != 3 || len(sum.Findings) != 1 || len(sum.Findings[0].Dirs) != 3) {
			t.Errorf("got\n%s", sum.Markdown())
		}
	}
}

func TestAnotherBuildDoesNotResume(t *testing.T) {
	s := newStandIn(t, "runs: {system: etcd, version: 3.5.0, seeds: 1}")
	s.binaries = []harness.Binary{{Path: filepath.Join(t.TempDir(), "etcd")}}
	for _, build := range []string{"monday", "tuesday"} {
		if err := os.WriteFile(s.binaries[0].Path, []byte(build), 0o755); err != nil {
			t.Fatal(err)
		}
		if build == "monday" {
			s.run(t)
		}
	}
	if _, err := s.open(); err == nil || !strings.Contains(err.Error(), "another build") {
		t.Errorf("got %v", err)
	}
}

func TestAnEditedSystemOrItsRebuiltProgramDoesNotResume(t *testing.T) {
	program, err := os.ReadFile("/usr/bin/env")
	expect.NoError(t, err)
	for _, changed := range []string{"system.yaml", "server"} {
		dir := t.TempDir()
		files := map[string]string{
			"system.yaml": regexp.MustCompile(`package: \S+`).ReplaceAllString(custom.Starter(), "command: ./server"),
			"server":      string(program),
		}
		for name, content := range files {
			expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
		}
		s := newStandIn(t, "runs: {system: "+filepath.Join(dir, "system.yaml")+", seeds: 1}")
		s.run(t)
		_, err := s.open()
		expect.NoError(t, err)
		expect.NoError(t, os.WriteFile(filepath.Join(dir, changed), []byte(files[changed]+"# edited\n"), 0o755))
		if _, err := s.open(); err == nil || !strings.Contains(err.Error(), "another build") {
			t.Errorf("after a change to %s: %v", changed, err)
		}
	}
}

func TestTwoCampaignsDoNotShareAFolder(t *testing.T) {
	s := newStandIn(t, "runs: {system: etcd, seeds: 2}")
	second, err := s.open()
	if err != nil {
		t.Fatal(err)
	}
	refused := func() {
		if _, err := second.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "another campaign") {
			t.Errorf("got %v", err)
		}
	}
	s.outcome = func(campaign.Case) string { refused(); return "pass" }
	s.run(t)
	refused()
}

func TestResumesAfterAnInterruptAndATornLine(t *testing.T) {
	whole, s := newStandIn(t, matrix), newStandIn(t, matrix)
	whole.run(t)
	s.interrupt = 150 * time.Second
	if sum := s.run(t); sum.Verdict != checkers.Inconclusive || sum.Runs != (campaign.Tally{Pass: 4}) {
		t.Fatalf("interrupted: %+v", sum)
	}
	if err := os.WriteFile(filepath.Join(s.Dir, "journal.jsonl"), []byte(s.file(t, "journal.jsonl")+`{"cell":"et`), 0o644); err != nil {
		t.Fatal(err)
	}
	s.interrupt, s.Seed = 0, nil
	if sum := s.run(t); sum.Verdict != checkers.Pass || sum.Spent != 6*time.Minute || !slices.Equal(plans(s.ran), plans(whole.ran)) {
		t.Errorf("resumed with %d runs in all: %+v", len(s.ran), sum)
	}
	if found, _ := results.Find(s.Dir); len(found) != 12 {
		t.Errorf("%d run folders", len(found))
	}
}

func TestRefusesAFolderThatHoldsSomethingElse(t *testing.T) {
	for want, change := range map[string]func(*standIn){
		"with seed 7": func(s *standIn) { s.Seed = new(int64(8)) },
		"other plans": func(s *standIn) { s.text = "runs: consul" },
		"journal.jsonl:3": func(s *standIn) {
			_ = os.WriteFile(filepath.Join(s.Dir, "journal.jsonl"), []byte(s.file(t, "journal.jsonl")+`{"run":"..","verdict":"pass"}`+"\n"), 0o644)
		},
	} {
		s := newStandIn(t, "runs: {system: etcd, seeds: 1}")
		s.run(t)
		change(s)
		if _, err := s.open(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReplacesItsOwnFilesAndNoneOfTheUsers(t *testing.T) {
	const theirs = `{"format": 1, "name": "mine", "seed": 7, "runs": "etcd"}`
	for _, name := range []string{"index.html", "summary.md", "junit.xml", "campaign.json", "journal.jsonl"} {
		s := newStandIn(t, "runs: {system: etcd, seeds: 1}")
		s.run(t)
		// Without its journal a campaign starts again, over its earlier summaries.
		if err := os.Remove(filepath.Join(s.Dir, "journal.jsonl")); err != nil {
			t.Fatal(err)
		}
		s.run(t)
		session, err := s.open()
		if err != nil {
			t.Fatal(err)
		}
		text := theirs
		if name == "journal.jsonl" {
			text = "a note with no end of line"
		}
		if err := os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := s.open(); err == nil || !strings.Contains(err.Error(), name+" is not ") {
			t.Errorf("opened over the user's %s: %v", name, err)
		}
		if _, err := session.Run(t.Context()); err == nil || s.file(t, name) != text {
			t.Errorf("the user's %s, written after the campaign began, is now %q: %v", name, s.file(t, name), err)
		}
	}
}

func TestStartsNoRunThatTheBudgetWouldCut(t *testing.T) {
	s := newStandIn(t, "runs: etcd")
	s.Budget = 210 * time.Second
	if sum := s.run(t); sum.Verdict != checkers.Pass || sum.Runs.Pass != 6 || sum.Spent != 3*time.Minute {
		t.Errorf("got %+v", sum)
	}
}

func TestPrunesOnlyPassingRunsTheOldestFirst(t *testing.T) {
	for limit, want := range map[int64][]string{45_000: {"1", "3", "7", "8"}, 0: {"1", "3"}} {
		s := newStandIn(t, "runs: {system: etcd, seeds: 8}")
		s.Parallel, s.MaxSize = 1, limit
		s.outcome = func(c campaign.Case) string { return cmp.Or(map[int]string{1: bug, 3: "error"}[c.Round], "pass") }
		sum := s.run(t)
		folders, _ := results.Find(s.Dir)
		var rounds []string
		for _, f := range folders {
			rounds = append(rounds, strings.Split(f.Run(), "-")[3])
		}
		if !slices.Equal(rounds, want) || sum.Runs.Total() != 8 {
			t.Errorf("within %d bytes, kept the rounds %v of %d", limit, rounds, sum.Runs.Total())
		}
	}
}

func TestVerdicts(t *testing.T) {
	const five, records = "runs: {system: etcd, version: 3.5.0, seeds: 5}", "runs: {scenario: '*', known-bugs: true, control: true, seeds: 3}"
	inBuggy := func(outcome string) func(campaign.Case) string {
		return func(c campaign.Case) string {
			return cmp.Or(map[string]string{"buggy": outcome}[c.Scenario.Name], "pass")
		}
	}
	for name, c := range map[string]struct {
		text, known string
		outcome     func(campaign.Case) string
		budget      time.Duration
		want        checkers.Verdict
		runs        int
	}{
		"new":                              {five, "", inRounds(bug, 2), 0, checkers.Violation, 5},
		"known":                            {five, "versions: 3.5, expires: 2000-01-01", inRounds(bug, 2), 0, checkers.Pass, 5},
		"known elsewhere":                  {five, "versions: [3.5.01, v3.50, 3.4.x]", inRounds(bug, 2), 0, checkers.Violation, 5},
		"expired":                          {five, "expires: 1999-12-31", inRounds(bug, 2), 0, checkers.Violation, 5},
		"another signature":                {five, "versions: 3", inRounds("etcd/roster/missing", 2), 0, checkers.Violation, 5},
		"one error":                        {five, "", inRounds("error", 1), 0, checkers.Error, 5},
		"nothing but errors":               {"runs: etcd", "", func(campaign.Case) string { return "error" }, time.Hour, checkers.Error, 3},
		"a few inconclusive":               {five, "", inRounds("inconclusive", 1), 0, checkers.Pass, 6},
		"inconclusive once":                {"runs: {system: etcd, seeds: 1}", "", once("inconclusive"), 0, checkers.Pass, 2},
		"an error behind a known finding":  {five, "versions: 3", inRounds(bug+" and an error", 2), 0, checkers.Error, 5},
		"a control that shows a known bug": {records, "versions: 3", inRounds(bug, 1), 0, checkers.Violation, 6},
		"mostly inconclusive":              {five, "", inRounds("inconclusive", 1, 2, 3), 0, checkers.Inconclusive, 8},
		"a cell that never ran":            {"runs: [etcd, consul]", "", nil, 90 * time.Second, checkers.Inconclusive, 1},
		"expected":                         {records, "", inBuggy(bug), 0, checkers.Pass, 6},
		"expected, never shown":            {records, "", nil, 0, checkers.Inconclusive, 6},
		"not the one expected":             {records, "", inBuggy("etcd/set/lost"), 0, checkers.Violation, 6},
		"a control that fails":             {records, "", inRounds(bug, 1), 0, checkers.Violation, 6},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStandIn(t, c.text)
			s.outcome, s.Budget, s.Parallel = c.outcome, c.budget, 1
			if c.known != "" {
				var err error
				if s.Known, err = campaign.ParseKnown("k.yaml", strings.NewReader("- {signature: "+bug+", reason: old, "+c.known+"}")); err != nil {
					t.Fatal(err)
				}
			}
			if sum := s.run(t); sum.Verdict != c.want || sum.Runs.Total() != c.runs {
				t.Errorf("%s after %d runs:\n%s", sum.Verdict, sum.Runs.Total(), s.file(t, "summary.md"))
			}
			if junit := s.file(t, "junit.xml"); strings.Contains(junit, `failures="0" errors="0"`) != (c.want == checkers.Pass) {
				t.Errorf("JUnit disagrees:\n%s", junit)
			}
		})
	}
}

func TestANewFindingIsGroupedAndReplayedOnce(t *testing.T) {
	s := newStandIn(t, "runs: {system: etcd, seeds: 6}")
	var replays int
	s.Replays, s.Parallel, s.outcome = 3, 1, func(c campaign.Case) string {
		if c.Replay != "" {
			if replays++; replays == 2 {
				return "pass"
			}
		}
		return inRounds(bug, 2, 5)(c)
	}
	s.interrupt = 270 * time.Second
	s.run(t)
	s.interrupt = 0
	sum := s.run(t)
	if len(sum.Findings) != 1 || sum.Findings[0].Seen() != "in 2 runs, first after 2m0s, and in 2 of 3 replays" {
		t.Fatalf("got\n%s", s.file(t, "summary.md"))
	}
	second := slices.DeleteFunc(s.ran, func(c campaign.Case) bool { return c.Round != 2 })
	if len(second) != 4 || len(slices.Compact(plans(second))) != 1 {
		t.Errorf("the %d runs of the failing round were not of one plan", len(second))
	}
	if page := s.file(t, "summary.md"); !strings.Contains(page, `n1 is \<wrong\>`) || !strings.Contains(page, "sunder check ") {
		t.Errorf("got\n%s", page)
	}
}

func TestAKnownFingerprintHidesNoOtherBug(t *testing.T) {
	const panics = "etcd/no-unplanned-exit/panic"
	for entry, want := range map[string][]campaign.Standing{
		"fingerprint: " + panics + "/nil@a.f":                            {campaign.Listed, campaign.Fresh},
		"signature: " + panics + ", fingerprint: " + panics + "/nil@b.g": {campaign.Fresh, campaign.Listed},
		"signature: " + panics:                                           {campaign.Listed, campaign.Listed},
	} {
		s := newStandIn(t, "runs: {system: etcd, seeds: 3}")
		s.Parallel, s.outcome = 1, func(c campaign.Case) string { return panics + []string{"/nil@a.f", "/nil@b.g"}[1-c.Round%2] }
		var err error
		s.Known, err = campaign.ParseKnown("k.yaml", strings.NewReader("- {reason: old, "+entry+"}"))
		expect.NoError(t, err)
		var got []campaign.Standing
		for _, g := range s.run(t).Findings {
			got = append(got, g.Standing)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with %s, the findings are %v, want %v", entry, got, want)
		}
	}
	_, err := campaign.ParseKnown("k.yaml", strings.NewReader("- {reason: old, signature: a/b/c, fingerprint: a/b/d/e}"))
	expect.Error(t, err, "k.yaml:1", "not a fingerprint of the signature")
}
