package imported

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// lines writes history.txt from operations split by "|". One such as "write 1"
// is invoked by process 0 and succeeds at once, "read nil => 1" does so with a
// result, and one that starts with a process is a single event.
func lines(ops string) string {
	var s strings.Builder
	for op := range strings.SplitSeq(ops, "|") {
		if op = strings.TrimSpace(op); op[0] <= '9' {
			fmt.Fprintln(&s, op)
			continue
		}
		f, value, _ := strings.Cut(op, " ")
		in, out, found := strings.Cut(value, " => ")
		if !found {
			out = in
		}
		fmt.Fprintf(&s, "0 :invoke :%s %s\n0 :ok :%s %s\n", f, in, f, out)
	}
	return s.String()
}

// A modelCase wants "model: " and then a kind and sentence, a status and detail, or an error.
type modelCase struct {
	options   Options
	ops, want string
}

var cases = []modelCase{
	{Options{}, "write 1 | read nil => 1", "register: held 2 operations on 1 key"},
	{Options{}, "write 1 | read nil", "register: stale-read p0 read nil at line 3, but the write of 1 had replaced it by line 2"},
	{Options{}, "write 1", "register: undecided no read succeeded"},
	{Options{}, "1 :invoke :write 1 | 1 :info :write :timed-out | read nil | write 2 | read nil => 1", "register: held"},
	{Options{}, "write 1 | 1 :invoke :cas [1 2] | 1 :fail :cas [1 2] | read nil => 1", "cas-register: held"},
	{Options{}, "cas [0 1]", "cas-register: unwritten-value p0 changed 0 to 1 at line 1, but nobody wrote 0"},
	{Options{Initial: "0"}, "cas [0 1]", "cas-register: held"},
	{Options{Initial: "["}, "cas [0 1]", "error: the initial value: this [ is never closed"},
	{Options{Initial: "0"}, "acquire nil", "error: the model mutex takes no initial value"},
	{Options{}, "write 1 | cas 1", "error: line 4: a cas needs [old new], not 1"},
	{Options{Model: "register"}, "write 1 | cas [1 2]", "error: line 3: the model register has no function :cas, only read, write"},
	{Options{Model: "long-fork"}, "read nil", `error: unknown model "long-fork": the models are register, cas-register`},
	{Options{Keys: "many"}, "read nil", "error: keys must be independent or single"},
	{Options{}, "read nil", "error: a history of nothing but reads fits several models"},
	{Options{}, "write 1 | transfer 2", "error: line 3: no model has the functions write, transfer"},

	{Options{}, "write [:a 1] | write [:b 2] | read [:a nil] => [:a 1]", "register: held 3 operations on 2 keys"},
	{Options{}, "write [1 1] | cas [2 [1 2]]", "cas-register: unwritten-value p0 changed 1 to 2 in key 2"},
	{Options{}, "write [1 2] | cas [[1 2] [3 4]] | read nil => (3 4)", "cas-register: held 3 operations on 1 key"},
	{Options{}, "write [1 1] | write [2 2] | read nil => [1 1]", "error: every write is a pair"},
	{Options{Keys: "single"}, "write [1 1] | write [2 2] | read nil => [1 1]", "register: stale-read p0 read [1 1]"},
	{Options{Keys: "independent"}, "write [1 1] | write [2 2] | 1 :invoke :read nil | read nil => [1 1]", "register: held 3 operations on 2 keys"},
	{Options{}, "read [1 nil] | write 5", "error: line 3: with independent keys a value must be [key value], not 5"},
	{Options{}, "write [1 1] | read [1 nil] => nil", "error: line 4: with independent keys a value must be [key value], not nil"},
	{Options{}, "write [1 1] | read [1 nil] => [2 1]", "error: line 4: the operation completes on key 2, but was invoked on key 1"},

	{Options{}, "acquire nil | 1 :invoke :release nil | acquire nil", "mutex: held"},
	{Options{}, "acquire [1 nil] | acquire [2 nil]", "mutex: held 2 operations on 2 keys"},
	{Options{}, "acquire nil | 1 :invoke :acquire nil | 1 :ok :acquire nil",
		"mutex: held-twice p1 acquired the lock at line 3, but so did p0 at line 1, and no release can have come between"},
	{Options{}, "acquire nil | 1 :invoke :release nil | acquire nil | acquire nil",
		"mutex: held-twice p0 acquired the lock at line 6, which makes 3 acquires by line 7 against at most 1 release"},
	{Options{}, "release nil", "mutex: released-twice p0 released the lock at line 1, which makes 1 release by line 2 against at most 0 acquires"},

	{Options{}, "txn [[:write :x 1] [:read :y nil]] => [[:write :x 1] [:read :y 0]]", "multi-register: held"},
	{Options{}, "txn [[:write :x 1] [:read :y nil]]", "multi-register: held"},
	{Options{Initial: "0"}, "txn [[:write :x 1] [:read :y nil]]", "multi-register: no-order"},
	{Options{}, "1 :invoke :txn [[:read :y nil] [:write :x 1] [:write :y 1]] | txn [[:read :x 1] [:read :y 0]]",
		"multi-register: no-order no order of the operations allows txn [[:read :x 1] [:read :y 0]] by p0 at line 2"},
	{Options{}, "txn [1 [[:write :x 1]]] | txn [2 [[:read :x 0]]]", "multi-register: held 2 operations on 2 keys"},
	{Options{}, "txn [[:w :x 1]]", "rw-register: undecided no read saw another transaction's write"},
	{Options{Model: "multi-register"}, "txn [[:w :x 1]] | txn [[:r :x 1]]", "multi-register: held"},
	{Options{}, "txn [[:write :x]]", "error: line 2: a step of a txn must be"},

	{Options{}, `get [1 nil] => [1 ""] | put [1 "a"] | get [1 nil] => [1 "a"]`, "kv: held"},
	{Options{}, `put "a" | append "b" | get nil => "a"`, `kv: no-order no order of the operations allows get "a" by p0 at line 5 together with append "b" by p0 at line 3`},
	{Options{}, `append 1`, "error: line 2: where there are appends, a value must be a string, not 1"},

	{Options{}, "add 1 | 1 :invoke :add 2 | 2 :invoke :add 3 | read nil => #{1 2}", "set: held 1 element found again"},
	{Options{}, "add 1 | add 2 | add 3 | read nil => [2]",
		"set: lost-element p0 read the set at line 7 and 1 was gone for good, but p0 had added it by line 2 (likewise for 1 other element)"},
	{Options{}, "add 1 | read nil => [1 7]", "set: unexpected-element p0 read the set at line 3 and found 7, but nobody had added it"},
	{Options{}, "1 :invoke :add 1 | 1 :fail :add 1 | read nil => [1]", "set: failed-add p0 read the set at line 3 and found 1, but its add at line 1 had failed"},
	{Options{}, "add 1 | 1 :invoke :read nil | add 2 | 1 :ok :read [1]", "set-full: held 1 element"},
	{Options{Model: "set"}, "add 1", "set: undecided no read succeeded"},
	{Options{Model: "set"}, "read nil => [] | add 1", "set: undecided no read followed a successful add"},
	{Options{}, "add [1 1] | add [2 1] | read [1 nil] => [1 [1]]", "set: undecided no read succeeded on 1 of 2 keys"},
	{Options{Model: "set"}, "add 1 | read nil => 1", "error: line 4: a read of a set must return a set or a vector, not 1"},
	{Options{}, "add 1 | read nil => [] | add 2 | read nil => [1 2]", "set-full: held 2 elements"},
	{Options{Model: "set-full"}, "1 :invoke :add 1 | read nil => [1] | read nil => []",
		"set-full: lost-element p0 read the set at line 4 and 1 was gone for good, but p0 had seen it by line 3"},
	{Options{Model: "set-full"}, "add 1 | read nil => [1 1]", "set-full: duplicate-element"},

	{Options{}, "add 2 | 1 :invoke :add 3 | read nil => 5 | read nil => 2", "counter: held 2 reads within bounds"},
	{Options{}, "add 2 | 1 :invoke :read nil | add -1 | 1 :ok :read 1", "counter: held"},
	{Options{}, "add 2 | read nil => 1", "counter: read-too-low p0 read 1 from the counter at line 3, but the adds up to then come to at least 2"},
	{Options{}, "add 2 | add -1 | 1 :invoke :add 1 | 1 :fail :add 1 | read nil => 2", "counter: read-too-high"},
	{Options{}, "add [1 2] | add [2 3] | read [1 nil] => [1 2]", "counter: held"},
	{Options{}, "add :x | read nil => 1", "error: line 2: a counter's add needs an integer"},
	{Options{}, "add 9223372036854775807 | add 1 | read nil => 1", "error: line 4: the adds come to more than 64 bits"},
	{Options{}, "add 1", "error: the reads do not show whether this is a counter or a set"},
}

func outcome(r Result, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case len(r.Report.Findings) > 0:
		return fmt.Sprintf("%s: %s %s", r.Model, r.Report.Findings[0].Kind, r.Report.Findings[0].Summary)
	default:
		return fmt.Sprintf("%s: %s %s", r.Model, r.Report.Properties[0].Status, r.Report.Properties[0].Detail)
	}
}

func TestModels(t *testing.T) {
	for _, c := range slices.Concat(cases, transactionCases) {
		c.options.Draw = true
		if got := outcome(Check(t.Context(), strings.NewReader(lines(c.ops)), c.options)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s\n got %s\nwant %s", c.ops, got, c.want)
		}
	}
}

func simulated(t *testing.T, sim simulation) *bytes.Buffer {
	t.Helper()
	var text bytes.Buffer
	if err := sim.write(&text); err != nil {
		t.Fatal(err)
	}
	return &text
}

// A history that is drawn, judged as a run, exported and read again keeps its verdict.
func TestSimulationsSurviveTheRoundTrip(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes half a minute under the race detector")
	}
	for _, sim := range []simulation{
		{Ops: 5000, Clients: 64, TimedOut: 0.05},
		{Ops: 5000, Clients: 64, TimedOut: 0.05, Stale: true},
		{Ops: 1000, Clients: 10, Values: 5, TimedOut: 0.1},
		{Ops: 1000, Clients: 10, Values: 5, TimedOut: 0.1, Stale: true},
	} {
		want := map[bool]string{false: "cas-register: held", true: "cas-register: stale-read"}[sim.Stale]
		r, err := Check(t.Context(), simulated(t, sim), Options{Draw: true})
		if got := outcome(r, err); !strings.HasPrefix(got, want) || r.OK+r.Fail+r.Unknown != sim.Ops {
			t.Fatalf("%+v: got %s", sim, got)
		}
		asRun := Result{Model: r.Model, Report: linearizability.Registers(linearizability.Budget{}).Check(t.Context(), r.History)}
		if got := outcome(asRun, nil); !strings.HasPrefix(got, want) {
			t.Errorf("%+v as a run: got %s", sim, got)
		}
		for _, f := range r.Report.Findings {
			if _, err := linearizability.Visualize(r.History, f); err != nil {
				t.Error(err)
			}
		}
		var exported bytes.Buffer
		if err := jepsen.Export(&exported, r.History, "register"); err != nil {
			t.Fatal(err)
		}
		if got := outcome(Check(t.Context(), &exported, Options{})); !strings.HasPrefix(got, want) {
			t.Errorf("%+v exported: got %s", sim, got)
		}
	}
}

func TestTheSameBugKeepsItsKind(t *testing.T) {
	for seed := range uint64(150) {
		sim := simulation{Ops: 1000, Clients: 2 + int(seed%10), TimedOut: 0.1, Stale: true, Seed: seed}
		var text bytes.Buffer
		if sim.write(&text) != nil {
			// The end of this history has no room for a stale read.
			continue
		}
		if got := outcome(Check(t.Context(), &text, Options{})); !strings.HasPrefix(got, "cas-register: stale-read") {
			t.Errorf("%+v: got %s", sim, got)
		}
	}
}

// Only counting shows this: the one write that could excuse the late read was
// needed by the first.
func TestATimedOutWriteTakesEffectOnce(t *testing.T) {
	const start = `{:type :invoke, :f :write, :value 1, :process 9999}
{:type :invoke, :f :read, :process 9998} {:type :ok, :f :read, :value 1, :process 9998}
{:type :invoke, :f :write, :process 9998} {:type :ok, :f :write, :process 9998}`
	text := io.MultiReader(strings.NewReader(start), simulated(t, simulation{Ops: 1000, Clients: 10, Values: 5, TimedOut: 0.1, Stale: true}))
	if got := outcome(Check(t.Context(), text, Options{})); !strings.HasSuffix(got, "given the read of 1 at event 1") {
		t.Errorf("got %s", got)
	}
}

func TestBudgetCoversReading(t *testing.T) {
	silent, writer := io.Pipe()
	got := outcome(Check(t.Context(), silent, Options{Budget: linearizability.Budget{Time: 10 * time.Millisecond}}))
	if err := writer.Close(); err != nil || got != ": undecided the time ran out while the history was being read" {
		t.Errorf("got %s, %v", got, err)
	}
	got = outcome(Check(t.Context(), simulated(t, simulation{Ops: 20000, Clients: 2}), Options{Budget: linearizability.Budget{Memory: 1 << 20}}))
	if got != ": undecided the history is too large for the memory budget of 1 MiB" {
		t.Errorf("got %s", got)
	}
}

func TestAReadFullOfStraysIsAViolationWithinTheBudget(t *testing.T) {
	var strays strings.Builder
	for i := range 10000 {
		fmt.Fprint(&strays, i+2, " ")
	}
	text := "0 :invoke :add 1\n0 :ok :add 1\n0 :invoke :read nil\n0 :ok :read #{" + strays.String() + "1}\n"
	for memory, stops := range map[int64]bool{1 << 20: true, 1 << 30: false} {
		r, err := Check(t.Context(), strings.NewReader(text), Options{Model: "set", Budget: linearizability.Budget{Memory: memory}})
		stopped := strings.Contains(strings.Join(r.Report.Notes, " "), "stopped early")
		if found := r.Report.Findings; err != nil || len(found) != 1 || found[0].Kind != "unexpected-element" || stopped != stops {
			t.Errorf("in %d bytes: %+v, %v", memory, r.Report, err)
		}
	}
}

func TestNumberingIsOneToOne(t *testing.T) {
	h, err := jepsen.Read(t.Context(), strings.NewReader("[]"), 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	var n numbering
	rng, want := rand.New(rand.NewPCG(1, 1)), map[string]int32{}
	for range 20000 {
		text := fmt.Sprintf([]string{"%d", "%d", "-1%d", "[%d]", `"%d"`}[rng.IntN(5)], rng.IntN(1000))
		v, err := h.Parse(text)
		if _, seen := want[text]; !seen {
			want[text] = int32(len(want))
		}
		if got := n.number(h, v); got != want[text] || err != nil {
			t.Fatalf("%s is numbered %d, want %d: %v", text, got, want[text], err)
		}
	}
}

// The kv model merges states, so it is compared with one that keeps whole strings.
func TestKVAgreesWithPorcupine(t *testing.T) {
	type op struct{ f, text string }
	plain := porcupine.Model{
		Init: func() any { return "" },
		Step: func(state, input, _ any) (bool, any) {
			switch op := input.(op); op.f {
			case "put":
				return true, op.text
			case "append":
				return true, state.(string) + op.text
			default:
				return op.text == state, state
			}
		},
	}
	verdicts := map[bool]int{}
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var (
			text strings.Builder
			ops  []porcupine.Operation
			open [3]int
		)
		for now := range int64(14) {
			p := rng.IntN(len(open))
			if open[p] > 0 {
				o := &ops[open[p]-1]
				fmt.Fprintf(&text, "%d :ok :%s %q\n", p, o.Input.(op).f, o.Input.(op).text)
				o.Return, open[p] = now, 0
				continue
			}
			next := op{[]string{"append", "get", "put", "append"}[rng.IntN(4)], []string{"a", "b", "ab", "", "aa"}[rng.IntN(5)]}
			fmt.Fprintf(&text, "%d :invoke :%s %q\n", p, next.f, next.text)
			ops = append(ops, porcupine.Operation{Input: next, Call: now, Return: linearizability.Never})
			open[p] = len(ops)
		}
		var known []porcupine.Operation
		for _, o := range ops {
			if o.Input.(op).f != "get" || o.Return != linearizability.Never {
				known = append(known, o)
			}
		}
		valid := porcupine.CheckOperations(plain, known)
		verdicts[valid]++
		r, err := Check(t.Context(), strings.NewReader(text.String()), Options{Model: "kv"})
		if err != nil || valid != (len(r.Report.Findings) == 0) {
			t.Fatalf("Porcupine says valid=%v, but got %s\n%s", valid, outcome(r, err), &text)
		}
	}
	if min(verdicts[true], verdicts[false]) < 300 {
		t.Errorf("the histories test only one side: %v", verdicts)
	}
}

// FuzzCheck holds that any input gets an error, or a verdict whose evidence exists.
func FuzzCheck(f *testing.F) {
	for i, c := range slices.Concat(cases, transactionCases) {
		f.Add(lines(c.ops), uint8(i%2*i))
	}
	f.Add(`[{:type :invoke :f :put :key 1 :value "a" :process 0} {:type :ok :f :put :key 1 :process 0}]`, uint8(0))
	f.Add(strings.TrimSpace(lines("write 12 | read nil => 1")), uint8(0))
	f.Add(counterHistory("add 5 ok, add 3 info, read 0 ok, final 6 ok"), uint8(0))
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		names := append([]string{""}, Models()...)
		r, err := Check(t.Context(), strings.NewReader(text), Options{
			Model: names[int(choice)%len(names)], Keys: []string{"", independentKeys, singleKey}[int(choice)/len(names)%3],
			Budget: linearizability.Budget{Memory: 8 << 20}, Draw: true,
		})
		if err != nil {
			return
		}
		if violated := checkers.Combine("jepsen", r.Report).Verdict == checkers.Violation; violated != (len(r.Report.Findings) > 0) {
			t.Fatalf("the verdict and the findings differ: %+v", r.Report)
		}
		for _, finding := range r.Report.Findings {
			if len(finding.Witness) == 0 || strings.ContainsAny(finding.Summary, "\n\x1b") {
				t.Fatalf("got %+v", finding)
			}
			for _, i := range finding.Evidence {
				if r.History.Events[i].Op == nil {
					t.Fatalf("the evidence %d is no operation", i)
				}
			}
		}
	})
}
