package isolation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/txntest"
	"github.com/sunder-harness/sunder/history"
)

var histories = flag.Int("histories", 5000, "how many small histories to compare with the oracle")

// simulated is the Source of a simulated history.
type simulated []txntest.Txn

func (simulated) Key(key int32) string { return fmt.Sprint("key ", key) }
func (simulated) Value(v Value) string { return fmt.Sprint(v) }

func (s simulated) Txn(txn int32) checkers.WitnessOp {
	t := s[txn]
	return checkers.WitnessOp{Index: t.Call, Process: t.Process, Outcome: t.Outcome, Call: time.Duration(t.Call), Return: time.Duration(t.Return)}
}

func (s simulated) history(model Model) *History {
	h := New(model, 0, 0)
	for _, t := range s {
		h.Begin(int32(t.Process), int32(t.Call), int32(t.Return), t.Outcome)
		for _, op := range t.Ops {
			list := []Value{Nil}
			for _, element := range op.List {
				list = append(list, Value(element))
			}
			switch {
			case op.Append:
				h.Write(int32(op.Key), Value(op.Element))
			case t.Outcome != history.OK:
			case model == Lists:
				h.ReadList(int32(op.Key), list[1:])
			default:
				h.ReadRegister(int32(op.Key), list[len(list)-1])
			}
		}
	}
	return h
}

func (s simulated) judge(t *testing.T, h *History, level Level) checkers.Report {
	t.Helper()
	report, err := Judge(t.Context(), h, level, 1, s)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func (s simulated) String() string {
	var b strings.Builder
	_ = txntest.WriteEDN(&b, s, false) // into memory
	return b.String()
}

func smallHistory(seed int) simulated {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	if seed%5 == 0 {
		return forkedHistory(rng)
	}
	txns := txntest.Simulation{
		Store: txntest.Store(rng.IntN(int(txntest.Stores))), Txns: 2 + rng.IntN(4), Clients: 1 + rng.IntN(4),
		Keys: 1 + rng.IntN(4), ListSize: 100, Aborts: 0.1, TimeOuts: 0.15,
	}.Run(rng)
	for range rng.IntN(6) {
		txntest.Corrupt(rng, txns)
	}
	return txns
}

// forkedHistory has four or five transactions on three keys, which either append
// once, or read two keys and may append to the third. Each read sees any prefix of
// its key's appends. The simulated stores hardly ever give a cycle that needs four
// transactions, and the first with two rw edges that are not in a row does.
func forkedHistory(rng *rand.Rand) simulated {
	s := make(simulated, 4+rng.IntN(2))
	var lists [3][]int
	for i := range s {
		keys, reads := rng.Perm(len(lists)), rng.IntN(2) == 0
		if reads {
			s[i].Ops = []txntest.Op{read(keys[1]), read(keys[2])}
		}
		if key := keys[0]; !reads || rng.IntN(4) == 0 {
			lists[key] = append(lists[key], len(lists[key])+1)
			s[i].Ops = append(s[i].Ops, add(key, len(lists[key])))
		}
	}
	// A transaction either ends before the next begins, or lasts until all have begun.
	var (
		event, client int
		open          []*txntest.Txn
	)
	for i := range s {
		t := &s[i]
		t.Process, t.Call, t.Outcome = client, event, history.OK
		event++
		if rng.IntN(2) == 0 {
			open = append(open, t)
			client++
		} else {
			t.Return = event
			event++
			client += rng.IntN(2)
		}
		for n, op := range t.Ops {
			if !op.Append {
				t.Ops[n].List = lists[op.Key][:rng.IntN(len(lists[op.Key])+1)]
			}
		}
	}
	for i, t := range open {
		t.Return = event + i
	}
	return s
}

func TestAgreesWithTheOracle(t *testing.T) {
	invalid, kinds, unseen := map[string]int{}, map[string]int{}, 0
	for seed := range *histories {
		s := smallHistory(seed)
		lists, registers := s.history(Lists), s.history(Registers)
		strictest, err := analyze(t.Context(), lists, levels[0])
		if err != nil {
			t.Fatal(err)
		}
		for _, level := range levels {
			o := newOracle(s, level.name)
			valid := o.valid()
			if valid && len(s.judge(t, registers, level).Findings) > 0 {
				t.Fatalf("seed %d: as registers, a false alarm at %s: %+v\n%v", seed, level.name, s.judge(t, registers, level), s)
			}
			o.blind = true
			if !valid && level.strength == snapshot && o.valid() {
				valid = true
				unseen++
			}
			report := s.judge(t, lists, level)
			if valid != (len(report.Findings) == 0) || valid != strictest.satisfies(level) {
				t.Fatalf("seed %d: at %s the oracle says %v, and the checker %+v\n%v", seed, level.name, valid, report, s)
			}
			if !valid {
				invalid[level.name]++
			}
			for _, f := range report.Findings {
				kinds[f.Kind]++
				if err := s.verify(f, level.name); err != nil {
					t.Fatalf("seed %d: at %s: %v: %+v\n%v", seed, level.name, err, f, s)
				}
			}
		}
	}
	for _, level := range levels {
		if n := invalid[level.name]; n < *histories/100 || n > *histories*9/10 {
			t.Errorf("%d of %d histories break %s, so the comparison shows little", n, *histories, level.name)
		}
	}
	wanted := []string{"G0", "G1c", "G-single-item", "G-nonadjacent-item", "G2-item", "G-single-item-process", "G-single-item-realtime"}
	for _, kind := range anomalyKinds {
		wanted = append(wanted, kind.name)
	}
	for _, kind := range wanted {
		if kinds[kind] == 0 {
			t.Errorf("no history had %s", kind)
		}
	}
	t.Logf("invalid: %v", invalid)
	t.Logf("%d verdicts at a snapshot level turned on the order of appends that nobody read", unseen)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t.Logf("%s: %d", kind, kinds[kind])
	}
}

// The oracle cannot reach long histories, but the stores' promises can.
func TestStoresKeepExactlyTheirPromises(t *testing.T) {
	for store := range txntest.Stores {
		promise, err := LevelNamed(store.Promise())
		if err != nil {
			t.Fatal(err)
		}
		sim := txntest.Simulation{Store: store, Txns: 5000, Clients: 6, Keys: 6, ListSize: 32, Aborts: 0.05, TimeOuts: 0.05}
		s := simulated(sim.Run(rand.New(rand.NewPCG(1, 0))))
		lists, registers := s.history(Lists), s.history(Registers)
		for _, level := range levels {
			report := s.judge(t, lists, level)
			// A lagging store still commits in real time, and shows only what has committed.
			want := promise.implies(level) || store < txntest.Dirty && level.strength <= committed
			if held := report.Properties[0].Status == checkers.Held; held != want {
				t.Errorf("a store that is %s, at %s: %+v", promise.name, level.name, report)
			}
			for _, f := range report.Findings {
				if err := s.verify(f, level.name); err != nil || len(f.Witness) > 6 {
					t.Errorf("a store that is %s, at %s: %v: %+v", promise.name, level.name, err, f)
				}
			}
			alarm := len(s.judge(t, registers, level).Findings) > 0
			if alarm && want || !alarm && !want && level == levels[0] {
				t.Errorf("as registers, a store that is %s, at %s: %+v", promise.name, level.name, s.judge(t, registers, level))
			}
		}
	}
}

// With one operation in each transaction, strict serializability is linearizability,
// which registers with unique values show in full.
func TestRegistersShowEveryStaleRead(t *testing.T) {
	invalid := 0
	for seed := range *histories {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		s, written := make(simulated, 3+rng.IntN(4)), 0
		events := rng.Perm(2 * len(s))
		for i := range s {
			s[i] = txntest.Txn{Process: i, Call: min(events[2*i], events[2*i+1]), Return: max(events[2*i], events[2*i+1]), Outcome: history.OK}
			s[i].Ops = []txntest.Op{read(0, 1+rng.IntN(max(1, written)))}
			if i == 0 || rng.IntN(3) == 0 {
				written++
				s[i].Ops[0] = add(0, written)
			}
			if s[i].Ops[0].Append && rng.IntN(5) == 0 {
				s[i].Outcome = history.Unknown
			}
		}
		slices.SortFunc(s, func(a, b txntest.Txn) int { return a.Call - b.Call })
		valid, report := s.linearizable(0, 0), s.judge(t, s.history(Registers), levels[0])
		if valid != (len(report.Findings) == 0) {
			t.Fatalf("seed %d: linearizable is %v, and the checker says %+v\n%v", seed, valid, report, s)
		}
		if !valid {
			invalid++
		}
	}
	if invalid < *histories/10 || invalid > *histories*9/10 {
		t.Errorf("%d of %d histories are invalid, so the comparison shows little", invalid, *histories)
	}
}

// linearizable tries every order of the operations that have no bit in done, on a
// register that holds value. A write that timed out can come last.
func (s simulated) linearizable(done uint, value int) bool {
	for i, t := range s {
		ready := done>>i&1 == 0
		for j, other := range s {
			ready = ready && (done>>j&1 == 1 || other.Outcome != history.OK || other.Return > t.Call)
		}
		switch op := t.Ops[0]; {
		case !ready:
		case op.Append && s.linearizable(done|1<<i, op.Element), !op.Append && op.List[0] == value && s.linearizable(done|1<<i, value):
			return true
		}
	}
	return done == 1<<len(s)-1
}
