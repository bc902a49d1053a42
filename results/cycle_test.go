package results

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

// skewedReport writes the report of a run in which, during a partition, each of n
// transactions misses the append of the next. Every key ends in a suffix.
func skewedReport(t *testing.T, n int, suffix string) string {
	s := newScript("db", "skew", 3, raftRules)
	s.startAll()
	s.partition(1, 9, "cut n3 from the rest", "n3")
	for i := range n {
		op := history.Op{ID: int64(i), Workload: "append", Process: i, Node: "n1", F: history.Txn, Parts: []history.Part{
			{F: history.Read, Key: strconv.Itoa(i) + suffix},
			{F: history.Append, Key: strconv.Itoa((i+n-1)%n) + suffix, Value: "1"},
		}}
		for step, outcome := range []history.Outcome{history.Begin, history.OK} {
			op.Outcome = outcome
			s.add(float64(2+step)+float64(i)/100, history.Event{Op: new(op)})
		}
	}
	s.finish(10, 11)
	h, path := s.history(), filepath.Join(t.TempDir(), "report.html")
	expect.NoError(t, WriteReport(path, h, Summarize("", h, checkers.Judge(context.Background(), h, transactions.Checker("append")))))
	return path
}

func TestACycleIsDrawnBesideTheFaults(t *testing.T) {
	b := newBrowser(t)
	b.open(skewedReport(t, 3, ""), "")
	b.want(`[...document.querySelectorAll(".cycle svg text")].map((e) => e.textContent).join(" | ")`, "T1 | rw | T2 | rw | T3 | rw")
	b.want(textOf(".cycle tr:last-child .wide"), "T3 read key 2 without T1's append of 1, so T3 comes first.")
	b.want(textOf(".witness .op"), "T1 | T2 | T3 | cut n3 from the rest")
	wantAll(t, b.eval(textOf(".witness .steps")), "read key 0 as [], append 1 to key 2")
	wantAll(t, b.eval(textOf("#lanes .name")), "isolation | T1 | T2 | T3")

	b.open(skewedReport(t, 30, nasty), "")
	b.want(`document.querySelectorAll(".cycle tr").length + " " + document.querySelectorAll(".cycle svg, blink").length`, "24 0")
	wantAll(t, b.eval(textOf(".witness .heading")), "result.json has 6 more transactions")
}

func TestHostileKeysInACycleStayText(t *testing.T) {
	page, err := os.ReadFile(skewedReport(t, 2, nasty))
	expect.NoError(t, err)
	wantOnlyVisible(t, "report.html", page)
}
