package linearizability

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// script makes a run from operations such as "0-1 k write 5", "2-? k cas 5 6"
// (never completed), "3-4 k read 5" and "5-6 k write 7 fail". The numbers are
// tenths of a second, and the nth operation is by pn on node nn.
func script(t testing.TB, lines ...string) *history.History {
	t.Helper()
	h := &history.History{Header: history.Header{Workloads: []string{"register"}}}
	log := func(tenths string, op history.Op) {
		n, err := strconv.Atoi(tenths)
		if err != nil {
			t.Fatal(err)
		}
		h.Events = append(h.Events, history.Event{Time: time.Duration(n) * time.Second / 10, Op: &op})
	}
	for i, line := range lines {
		w := strings.Split(strings.ReplaceAll(line, "nil", ""), " ")
		op := history.Op{ID: int64(i), Outcome: history.Begin, Workload: "register", Process: i, Node: fmt.Sprint("n", i), Key: w[1], F: history.Func(w[2]), Value: w[3]}
		if op.F == history.CAS {
			op.Old, op.Value = w[3], w[4]
		}
		call, ret, _ := strings.Cut(w[0], "-")
		log(call, op)
		switch op.Outcome = history.OK; {
		case ret == "?":
			continue
		case w[len(w)-1] == "fail", w[len(w)-1] == "unknown":
			op.Outcome = history.Outcome(w[len(w)-1])
		case w[len(w)-2] == "found":
			op.Refused, op.Found = true, w[len(w)-1]
		}
		log(ret, op)
	}
	slices.SortStableFunc(h.Events, func(a, b history.Event) int { return int(a.Time - b.Time) })
	for i := range h.Events {
		h.Events[i].Index = i
	}
	return h
}

func TestFindingsExplainThemselves(t *testing.T) {
	for _, c := range []struct {
		kind, summary string
		witness       int
		ops           []string
	}{
		{staleRead, "p3 on n3 read 1 from k at 0.60 s, but the write of 2 had replaced it by 0.30 s", 3,
			[]string{"0-1 k write 1", "2-3 k write 2", "4-5 k read 2", "6-7 k read 1", "8-9 k read 1"}},
		{staleRead, "p1 on n1 read nil from k at 0.20 s, but the write of 1 had replaced it by 0.10 s", 2,
			[]string{"0-1 k write 1", "2-3 k read nil"}},
		{staleRead, "p3 on n3 read 1 from k at 0.60 s, but the change from 1 to 2 had replaced it by 0.50 s", 4,
			[]string{"0-1 k write 1", "2-3 k cas 1 2 unknown", "4-5 k read 2", "6-7 k cas 9 3 found 1"}},
		{staleRead, "p2 on n2 read 1 from k at 0.40 s, but the write of 2 had replaced it by 0.30 s, as the change from 2 to 3 at 0.60 s shows", 4,
			[]string{"0-2 k write 1", "1-3 k write 2", "4-5 k read 1", "6-7 k cas 2 3"}},
		{staleRead, "p3 on n3 read 1 from k at 0.60 s, but the write of 2 had replaced it by 0.50 s, and nothing could have put it back", 3,
			[]string{"0-1 k write 1", "2-3 k write 1", "4-5 k write 2", "6-7 k read 1"}},
		{lostUpdate, "p2 on n2 changed 1 to 3 in k at 0.40 s, but the write of 2 had replaced it by 0.30 s", 3,
			[]string{"0-1 k write 1", "2-3 k write 2", "4-5 k cas 1 3"}},
		{lostUpdate, "p2 on n2 changed 1 to 3 in k at 0.30 s, but the change from 1 to 2 at 0.20 s took effect too, and only one could replace 1", 2,
			[]string{"0-1 k write 1", "2-4 k cas 1 2", "3-5 k cas 1 3"}},
		{futureRead, "p0 on n0 read 1 from k at 0.10 s, but the write of 1, which it needs, was not sent until 0.20 s", 2,
			[]string{"0-1 k read 1", "2-3 k write 1"}},
		{failedWrite, "p1 on n1 read 1 from k at 0.20 s, but the write of 1 at 0.00 s had failed", 2,
			[]string{"0-1 k write 1 fail", "2-3 k read 1"}},
		{unwrittenValue, `p0 on n0 read "\x1b\n" from k at 0.00 s, but nobody wrote "\x1b\n"`, 1, []string{"0-1 k read \x1b\n"}},
		{unwrittenValue, "p0 on n0 read 1 from k at 0.00 s, but nobody wrote 1", 1, []string{"0-1 k read 1"}},
	} {
		r := Registers(Budget{}).Check(t.Context(), script(t, c.ops...))
		if len(r.Findings) != 1 || r.Properties[0].Status != checkers.Broken {
			t.Errorf("%q: got %+v", c.ops, r)
			continue
		}
		f := r.Findings[0]
		if f.Kind != c.kind || f.Summary != c.summary || len(f.Witness) != c.witness {
			t.Errorf("%q:\n got %s, %d: %s\nwant %s, %d: %s", c.ops, f.Kind, len(f.Witness), f.Summary, c.kind, c.witness, c.summary)
		}
		if !strings.Contains(f.Summary[:8], f.Nodes[0]) || f.From >= f.To || len(f.Evidence) < len(f.Witness) {
			t.Errorf("%q: got the nodes %v, %v to %v, and the evidence %v", c.ops, f.Nodes, f.From, f.To, f.Evidence)
		}
	}
}

// turns repeats an operation, in which # stands for the turn.
func turns(from, n int, op string) (lines []string) {
	for i := from; i < from+n; i++ {
		lines = append(lines, fmt.Sprintf("%d-%d %s", 2*i, 2*i+1, strings.ReplaceAll(op, "#", strconv.Itoa(i))))
	}
	return lines
}

func TestAPassNeedsEnoughSuccesses(t *testing.T) {
	for detail, ops := range map[string][]string{
		"no operation succeeded":                           turns(0, 20, "k write # unknown"),
		"only 2 operations succeeded, and a pass needs 10": {"0-1 k write 1", "2-3 k read 1"},
		"no read succeeded":                                turns(0, 20, "k write #"),
		"no write succeeded":                               turns(0, 20, "k read nil"),
		"12 operations on 2 keys":                          append(turns(1, 10, "a write #"), "0-? b write 1", "50-51 b read 1"),
		`event 0: a register has no function "add"`:        {"0-1 k add 1"},
	} {
		r := Registers(Budget{}).Check(t.Context(), script(t, ops...))
		if p := r.Properties[0]; p.Detail != detail || (p.Status == checkers.Held) != strings.HasPrefix(detail, "12") {
			t.Errorf("got %+v, want %s", p, detail)
		}
	}
	if r := Registers(Budget{}).Check(t.Context(), &history.History{}); len(r.Properties) > 0 {
		t.Errorf("a run without the workload got %+v", r)
	}
}

func TestOneFindingPerKindEarliestFirst(t *testing.T) {
	r := Registers(Budget{}).Check(t.Context(), script(t, slices.Concat(
		turns(0, 50, "k# write 1"), []string{"150-151 x read 9", "200-201 k7 read nil"},
		[]string{"300-301 k1 read nil", "302-303 k2 read nil"})...))
	if len(r.Findings) != 2 || r.Findings[0].Kind != unwrittenValue || r.Findings[1].Witness[0].Key != "k7" ||
		!strings.HasSuffix(r.Findings[1].Summary, "(likewise on 2 other keys)") || r.Properties[0].Detail != "broken on 4 of 51 keys" {
		t.Errorf("got %+v", r)
	}
}

// hard is invalid, and no search can tell without trying every order: many
// compare-and-sets are open at once, and the read that follows is impossible.
func hard() []RegisterOp {
	var ops []RegisterOp
	for old := range int32(8) {
		for value := range int32(8) {
			n := int32(len(ops))
			ops = append(ops, RegisterOp{Span: Span{n, 100 + n}, F: CAS, Old: old, Value: value})
		}
	}
	return append(ops, RegisterOp{Span: Span{200, 201}, Value: 1})
}

func TestOutOfBudgetIsUndecided(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx    context.Context
		budget Budget
		want   string
	}{
		{t.Context(), Budget{Memory: 1 << 20}, "the search outgrew its memory budget of 1 MiB on 1 of 1 key"},
		{t.Context(), Budget{Time: 20 * time.Millisecond}, "the check ran out of time on 1 of 1 key"},
		{ended, Budget{}, "the check was interrupted on 1 of 1 key"},
	} {
		for _, r := range []checkers.Report{
			CheckRegisters(c.ctx, []Register{numbered(hard())}, byLine, c.budget),
			registerModel.Check(c.ctx, objectOf(hard()), byLine, c.budget),
		} {
			if p := r.Properties[0]; p.Status != checkers.Undecided || p.Detail != c.want || len(r.Findings) > 0 {
				t.Errorf("got %+v, want %s", r, c.want)
			}
		}
	}
}

func TestHardKeysDoNotHideAViolation(t *testing.T) {
	bad := numbered([]RegisterOp{{Span: Span{300, 301}, Value: 1}})
	r := CheckRegisters(t.Context(), []Register{numbered(hard()), numbered(hard()), bad}, byLine, Budget{Memory: 4 << 20})
	if want := "broken on 1 of 3 keys, with 2 left undecided"; r.Properties[0].Detail != want {
		t.Errorf("got %+v, want %s", r, want)
	}
}

func TestAKeyGetsAllTheMemoryInTheEnd(t *testing.T) {
	const memory = 1 << 30
	r := checkKeys(t.Context(), 100, 0, Budget{Memory: memory}, func(_ context.Context, key int, share int64) (*breach, error) {
		if key%10 == 0 && share < memory {
			return nil, errMemory
		}
		return nil, nil
	})
	if r.Properties[0].Status != checkers.Held {
		t.Errorf("got %+v", r)
	}
}

func TestVisualizeIsSmallAndInert(t *testing.T) {
	const hostile = "</script><img/src=x>"
	h := script(t, slices.Concat([]string{"0-1 k write " + hostile}, turns(1, 5000, "k write #"), []string{"20000-20001 k read " + hostile})...)
	f := Registers(Budget{}).Check(t.Context(), h).Findings[0]
	page, err := Visualize(h, f)
	if err != nil {
		t.Fatal(err)
	}
	if len(page) > 200_000 || !bytes.Contains(page, []byte("p5001 on n5001: read ‹/script›‹img")) ||
		bytes.Contains(page, []byte("<img")) || bytes.Contains(page, []byte(`\u003cimg`)) {
		t.Errorf("the page of %d bytes lacks the read, or holds its markup", len(page))
	}
	if _, err := Visualize(script(t, "0-1 other write 1"), f); err == nil {
		t.Error("a finding was drawn from another history")
	}
}

func TestWorkloadTakesAModelOfOnesOwn(t *testing.T) {
	// A queue of letters.
	queue := Model[string, history.Op]{Step: func(q string, op history.Op) (string, bool) {
		switch {
		case op.F == "push":
			return q + op.Value, true
		case q == "":
			return q, op.Value == ""
		default:
			return q[1:], op.Outcome != history.OK || op.Value == q[:1]
		}
	}}
	check := func(ops ...string) checkers.Report {
		return Workload("register", queue, Budget{}).Check(t.Context(), script(t, append(turns(10, 10, "q push z"), ops...)...))
	}
	if r := check("0-1 q push a", "2-3 q push b", "4-? q pop nil", "5-6 q pop b"); r.Properties[0].Status != checkers.Held {
		t.Errorf("a pop that timed out may have taken a, but got %+v", r)
	}
	r := check("0-1 q push a", "2-3 q push b", "5-6 q pop b")
	want := "no order of the operations on q allows pop b by p12 on n12 at 0.50 s together with push a by p10 on n10 at 0.00 s"
	if len(r.Findings) != 1 || r.Findings[0].Summary != want {
		t.Errorf("got %+v, want %s", r, want)
	}
}
