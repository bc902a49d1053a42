package results

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

func TestAResultSurvivesAMove(t *testing.T) {
	f, want := staleRead().save(t, t.TempDir())
	want.Dir = filepath.Join(t.TempDir(), "moved")
	expect.NoError(t, os.Rename(f.Dir, want.Dir))
	got, err := Folder{Dir: want.Dir}.Result()
	if expect.NoError(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if temporary, _ := filepath.Glob(want.Dir + "/.*"); len(temporary) > 0 {
		t.Errorf("left behind: %q", temporary)
	}
}

func TestAFindingThatLastsAMomentHasOneTime(t *testing.T) {
	h := staleRead().history()
	for length, want := range map[time.Duration]string{time.Millisecond: ">at 5.00 s</a>", time.Second: ">at 5.00 s to 6.00 s</a>"} {
		report := checkers.Report{Findings: []checkers.Finding{{Property: "set", Summary: "lost", From: sec(5), To: sec(5) + length}}}
		path := filepath.Join(t.TempDir(), "page.html")
		expect.NoError(t, WriteReport(path, h, Summarize("d", h, checkers.Combine("etcd", report))))
		if page, err := os.ReadFile(path); !bytes.Contains(page, []byte(want)) {
			t.Errorf("the page lacks %q: %v", want, err)
		}
	}
}

func TestSummarizeKeepsTheContract(t *testing.T) {
	s := empty()
	for id, outcome := range []history.Outcome{history.OK, history.OK, history.Fail, history.Unknown, history.Begin} {
		s.add(1, history.Event{Op: &history.Op{ID: int64(id), Outcome: history.Begin}})
		if outcome != history.Begin {
			s.add(2, history.Event{Op: &history.Op{ID: int64(id), Outcome: outcome}})
		}
	}
	line, err := json.Marshal(Summarize("d", s.history(), checkers.Judgement{Verdict: checkers.Pass}))
	expect.NoError(t, err)
	wantAll(t, string(line), `{"format":1,"verdict":"pass","findings":[]`, `"dir":"d"`, `"runtime":"local"`,
		`"duration":2000000000`, `"ops":{"ok":2,"fail":1,"unknown":2}`, `"faults":[]`)
}

func TestJUnitIsGreenOnlyForAPass(t *testing.T) {
	held, undecided := checkers.Property{Name: "a", Status: checkers.Held}, checkers.Property{Name: "b"}
	finding := func(property string) []checkers.Finding { return []checkers.Finding{{Property: property}} }
	for _, c := range []struct {
		checkers.Judgement
		want junitCounts
	}{
		{checkers.Judgement{Verdict: checkers.Pass, Properties: []checkers.Property{held}}, junitCounts{Tests: 2}},
		{checkers.Judgement{Verdict: checkers.Violation, Properties: []checkers.Property{held, undecided}, Findings: finding("b")}, junitCounts{Tests: 3, Failures: 1}},
		{checkers.Judgement{Verdict: checkers.Violation, Findings: finding("unlisted")}, junitCounts{Tests: 1, Failures: 1}},
		{checkers.Judgement{Verdict: checkers.Inconclusive, Properties: []checkers.Property{undecided}}, junitCounts{Tests: 2, Errors: 1, Skipped: 1}},
		{checkers.Judgement{Verdict: checkers.Error, Properties: []checkers.Property{held}}, junitCounts{Tests: 2, Errors: 1}},
		{checkers.Judgement{}, junitCounts{Tests: 1, Errors: 1}},
	} {
		var (
			out bytes.Buffer
			doc junitSuites
		)
		expect.NoError(t, errors.Join(writeJUnit(&out, Result{Judgement: c.Judgement}), xml.Unmarshal(out.Bytes(), &doc)))
		if doc.junitCounts != c.want || doc.Suites[0].junitCounts != c.want {
			t.Errorf("want %+v:\n%s", c.want, &out)
		}
		if bytes.Count(out.Bytes(), []byte(` time="0">`)) != c.want.Tests {
			t.Errorf("a case has no time:\n%s", &out)
		}
	}
}

func TestMarkdown(t *testing.T) {
	out := filepath.Join(t.TempDir(), "it's ```here")
	_, pass := healthy().save(t, out)
	_, stale := staleRead().save(t, out)
	_, cloned := clonedID().save(t, out)
	var md strings.Builder
	expect.NoError(t, WriteMarkdown(&md, pass, stale, cloned, stale))
	wantAll(t, md.String(),
		"## sunder: violation\n\n4 runs: 3 with a violation, 1 passed.",
		"### etcd/linearizability/stale-read\n\nIn 2 of 4 runs: p2 on n3 read",
		"| Client | Operation | Sent |\n|---|---|---|\n",
		"| n1, n2, n3 | absent | absent | alive |",
		"````sh\nsunder run '", `it'\''s`)
	if !strings.HasSuffix(md.String(), "and 3 faults. |\n") {
		t.Errorf("the pass is not last:\n%s", &md)
	}
}

func TestFindAndIndex(t *testing.T) {
	out := t.TempDir()
	var all []Folder
	for i, script := range []func() *script{staleRead, healthy, staleRead, neverStarted, clonedID} {
		s := script()
		s.header.Started = s.header.Started.Add(time.Duration(i/2) * 48 * time.Hour)
		f, _ := s.save(t, filepath.Join(out, "shard", string(rune('a'+i))))
		all = append(all, f)
	}
	expect.NoError(t, os.Remove(all[4].path(resultFile)))

	found, err := Find(out, all[0].Dir, all[1].path(historyFile))
	if expect.NoError(t, err); !slices.Equal(found, all) {
		t.Errorf("found %v, want %v", found, all)
	}
	_, err = Find(t.TempDir())
	expect.Error(t, err, "holds no run")

	index := filepath.Join(out, "shard", "a", "index.html")
	expect.NoError(t, WriteIndex(index, found))
	wantAll(t, pageText(t, index), "1 signature 67% 2 of 3 runs etcd/linearizability/stale-read",
		"First seen 2026-03-14 02:00 UTC , last 2026-03-16 02:00 UTC", "No result: the run is still going")
	page, err := os.ReadFile(index)
	expect.NoError(t, err)
	wantAll(t, string(page), `href="../c/`+all[2].Run()+`/report.html"`, "2026-03-14: 1 of 2 runs", "2026-03-15: 0 of 0 runs", "2026-03-16: 1 of 1 run")
}

func TestAFindingNamesTheNearestStops(t *testing.T) {
	var h history.History
	for i, point := range []string{"a", "b", "unreached", "", "c", "d", "e"} {
		step := history.Step{ID: i + 1, Plan: i + 1, Verb: "crash-at", Fault: true, Point: point, Outcome: history.OK}
		if point == "unreached" {
			step.Outcome = history.Skipped
		}
		h.Events = append(h.Events, history.Event{Time: time.Duration(i+1) * time.Second, Step: &step})
	}
	for want, seconds := range map[string][2]time.Duration{"": {0, 0}, "b": {4, 4}, "bc": {2, 5}, "abc": {0, 9}, "e": {9, 9}} {
		found := checkers.Finding{From: seconds[0] * time.Second, To: seconds[1] * time.Second}
		var got string
		for _, stop := range Summarize("", &h, checkers.Judgement{Findings: []checkers.Finding{found}}).Findings[0].Stops {
			got += stop.Point
		}
		if got != want {
			t.Errorf("from %v to %v: got %q, want %q", found.From, found.To, got, want)
		}
	}
}
