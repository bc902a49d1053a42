package isolation

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/txntest"
	"github.com/sunder-harness/sunder/history"
)

// concurrent makes transactions that all overlap, each by a client of its own.
func concurrent(txns ...[]txntest.Op) (s simulated) {
	for i, ops := range txns {
		s = append(s, txntest.Txn{Process: i, Call: i, Return: len(txns) + i, Outcome: history.OK, Ops: ops})
	}
	return s
}

func read(key int, list ...int) txntest.Op { return txntest.Op{Key: key, List: list} }
func add(key, element int) txntest.Op      { return txntest.Op{Append: true, Key: key, Element: element} }

// Each reader precedes each writer, which naively takes the product of their numbers.
func TestLostAppendsTakeLinearlyManyEdges(t *testing.T) {
	const n = 3000
	var txns [][]txntest.Op
	for i := range n {
		txns = append(txns, []txntest.Op{read(0)}, []txntest.Op{add(0, 2*i+1)}, []txntest.Op{read(0), add(0, 2*i+2)})
	}
	for _, model := range []Model{Lists, Registers} {
		e, err := examine(t.Context(), concurrent(txns...).history(model))
		if err != nil {
			t.Fatal(err)
		}
		if edges := len(newGraph(e).edges); edges > 10*n || e.anomalies[lostUpdate].count != n-1 {
			t.Errorf("%d edges and %d lost updates", edges, e.anomalies[lostUpdate].count)
		}
	}
}

// One cycle with a single rw edge runs through every transaction, among many short
// ones that snapshot isolation allows. A search for it would take long.
func TestALongCycleIsFoundAmongShortOnes(t *testing.T) {
	const n = 2000
	var (
		txns [][]txntest.Op
		all  []int
	)
	for i := range n {
		skew := 2 + 2*i
		all = append(all, i+1)
		txns = append(txns, []txntest.Op{add(0, i+1)}, []txntest.Op{read(skew), add(skew+1, 1)}, []txntest.Op{read(skew + 1), add(skew, 1)})
	}
	txns[0], txns[3*(n-1)] = append(txns[0], add(1, 1)), append(txns[3*(n-1)], read(1))
	s := concurrent(append(txns, []txntest.Op{read(0, all...)})...)
	var lengths []int
	for _, f := range s.judge(t, s.history(Lists), levels[0]).Findings {
		lengths = append(lengths, len(f.Cycle))
		if err := s.verify(f, levels[0].name); err != nil {
			t.Errorf("%s: %v", f.Kind, err)
		}
	}
	if !slices.Equal(lengths, []int{n, 2}) {
		t.Errorf("the cycles have the lengths %v", lengths)
	}
}

func TestTheWitnessIsTheShortestCycleAndNotTheFirst(t *testing.T) {
	s := concurrent(
		[]txntest.Op{read(0), add(2, 1)}, []txntest.Op{read(1), add(0, 1)}, []txntest.Op{read(2), add(1, 1)},
		[]txntest.Op{read(3), add(4, 1)}, []txntest.Op{read(4), add(3, 1)},
	)
	if found := s.judge(t, s.history(Lists), levels[0]).Findings; len(found) != 1 || len(found[0].Cycle) != 2 {
		t.Errorf("got %+v", found)
	}
}

func TestACycleThroughBothCopiesOfATransactionIsCut(t *testing.T) {
	inner := []link{{1, none, 2, wr}, {2, none, 1, ww}}
	walk := slices.Concat([]link{{0, none, 1, rw}}, inner, []link{{1, none, 3, rw}, {3, none, 0, wr}})
	for turn := range walk {
		if got := simple(slices.Concat(walk[turn:], walk[:turn])); !slices.Equal(got, inner) {
			t.Errorf("from link %d: got %v", turn, got)
		}
	}
}

func TestAnInterruptedCheckIsUndecided(t *testing.T) {
	s := concurrent([]txntest.Op{add(0, 1)}, []txntest.Op{read(0, 1)})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if r, err := Judge(ctx, s.history(Lists), levels[0], 1, s); err != nil || r.Properties[0].Status != checkers.Undecided {
		t.Errorf("got %+v, %v", r, err)
	}
}

// A run's closing reads are long, and are where a lost append shows.
func TestALongTransactionShowsTheReadThatMatters(t *testing.T) {
	var closing []txntest.Op
	for key := range 16 {
		closing = append(closing, read(key))
	}
	s := simulated{
		{Process: 0, Call: 0, Return: 1, Outcome: history.OK, Ops: []txntest.Op{add(14, 1)}},
		{Process: 1, Call: 2, Return: 3, Outcome: history.OK, Ops: closing},
	}
	found := s.judge(t, s.history(Lists), levels[0]).Findings
	if len(found) != 1 || found[0].Witness[0].Text != "read key 14 as [], and 15 other operations" {
		t.Errorf("got %+v", found)
	}
}

// Comparing each of its reads with each of its later appends would take minutes.
func TestAHugeTransactionIsJudgedAndToldBriefly(t *testing.T) {
	const n = 100_000
	ops := slices.Repeat([]txntest.Op{read(0)}, n)
	for i := range n {
		ops = append(ops, add(0, i+1))
	}
	s := concurrent(append(ops, read(0)))
	const want = "T1 read key 0 as [], after it had read it as [] and appended …, 99997, 99998, 99999, 100000 (internal)"
	if found := s.judge(t, s.history(Lists), levels[0]).Findings; len(found) != 1 || found[0].Summary != want {
		t.Errorf("got %.500v", fmt.Sprint(found))
	}
}
