package results

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

// bigRun has far too much of everything over 1,000 s, with its one piece of
// evidence at 700 s. It is built in memory and never checked, to stay cheap.
func bigRun(t *testing.T, ops, logBytes int) (Folder, *history.History, Result) {
	s := newScript("etcd", "", 5, raftRules)
	s.startAll()
	for at := 3.0; at < 990; at += 0.5 {
		s.partition(at, at+0.3, "cut a node off", s.header.Nodes[int(at)%5])
	}
	s.observe(1000, func(at float64, v *history.View) {
		v.Members[int(at*2)%5].Status = history.Down
		v.Members[0].Addr, v.Term = fmt.Sprint("10.0.1.", int(at)%50), uint64(at)
	})
	s.finish(999, 1000)
	rest := s.history().Events
	for _, e := range rest {
		if e.View != nil {
			e.View.Raw += e.Time.String()
		}
	}

	h := &history.History{Header: s.header, Events: make([]history.Event, 0, 2*ops+len(rest))}
	add := func(e history.Event) {
		e.Index = len(h.Events)
		h.Events = append(h.Events, e)
	}
	finding := checkers.Finding{Property: "set", Kind: "lost", Summary: "the needle was lost", From: sec(700), To: sec(700)}
	for i := range ops {
		at := sec(1000 * float64(i) / float64(ops))
		for ; rest[0].Time <= at; rest = rest[1:] {
			add(rest[0])
		}
		op := history.Op{ID: int64(i), Outcome: history.Begin, Workload: "set", F: "add", Node: s.header.Nodes[i%5], Value: strconv.Itoa(i)}
		if i == ops*7/10 {
			op.Value, finding.Evidence = "the-needle", []int{len(h.Events)}
		}
		done := op
		if done.Outcome = history.OK; i%20 == 1 {
			done.Outcome, done.Error = history.Fail, "no leader"
		}
		add(history.Event{Time: at, Op: &op})
		add(history.Event{Time: at, Op: &done})
	}
	for _, e := range rest {
		add(e)
	}

	f := Folder{Dir: t.TempDir()}
	// These characters grow the most in a page.
	line := []byte(strings.Repeat("<\"\x1b healthy chatter ", 10))
	lines := logBytes / len(line) / 2
	for _, node := range []string{"n1", "n2"} {
		logs := f.NodeLogs(node)
		for i := range lines {
			at := sec(1000 * float64(i) / float64(lines))
			if logs.Write("etcd", at, line); i == lines*7/10 {
				logs.Write("etcd", at, []byte("the telling line of "+node))
			}
		}
		expect.NoError(t, logs.Close())
	}
	quiet := f.NodeLogs("n3")
	quiet.Write("etcd", sec(100), []byte("a quiet node's only line"))
	expect.NoError(t, quiet.Close())
	return f, h, Summarize(f.Dir, h, checkers.Combine("etcd", checkers.Report{Findings: []checkers.Finding{finding}}))
}

func TestAHugeRunGivesASmallPage(t *testing.T) {
	ops, logBytes := 1_000_000, 100<<20
	if testing.Short() {
		ops, logBytes = ops/10, logBytes/10
	}
	f, h, r := bigRun(t, ops, logBytes)
	expect.NoError(t, f.Save(h, r))
	page, err := os.ReadFile(f.ReportPath())
	expect.NoError(t, err)
	if t.Logf("the page has %d bytes", len(page)); len(page) >= 10_000_000 {
		t.Error("that is 10 MB or more")
	}
	for _, kept := range []string{`add: the-needle","e":true`, "the telling line of n1", "the telling line of n2", "a quiet node's only line", `11m40.01s"`} {
		if !bytes.Contains(page, []byte(kept)) {
			t.Errorf("the page lost %q", kept)
		}
	}
	_, footer, _ := strings.Cut(pageText(t, f.ReportPath()), "Left out of this page")
	wantAll(t, footer, "00,000 operations in the latency plot", "log lines", "raw answers", "steps")
}
