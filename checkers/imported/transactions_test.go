package imported

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
)

const writeSkew = "1 :invoke :txn [[:r :x nil] [:append :y 1]] | txn [[:r :y nil] [:append :x 1]] | 1 :ok :txn [[:r :x []] [:append :y 1]] | " +
	"txn [[:r :x nil]] => [[:r :x [1]]]"

var transactionCases = []modelCase{
	{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] => [[:r :x [1]]]", "list-append: held no anomaly that strict-serializable forbids in 2 committed"},
	{Options{}, `txn [["append" [1 2] "a"]] | txn [["r" [1 2] nil]] => [["r" [1 2] ["a"]]]`, "list-append: held"},
	{Options{}, "append [[:append :x 1] [:r :y nil]] | read [[:r :x nil]] => [[:r :x [1]]]", "list-append: held"},
	{Options{}, "txn [[:append :x 1]] | txn [[:append :x 2] [:r :x nil]] => [[:append :x 2] [:r :x [1 2]]]", "list-append: held"},
	{Options{}, writeSkew, "list-append: G2-item T1 read key :x without T2's append of 1, yet T2 read key :y without T1's append of 1 (G2-item)"},
	{Options{Consistency: "snapshot-isolation"}, writeSkew, "list-append: held"},
	{Options{}, "txn [[:append :x 1]] | 1 :invoke :txn [[:r :x nil]] | 1 :ok :txn [[:r :x nil]]",
		"list-append: G-single-item-realtime T1 read key :x without T2's append of 1, yet T2 finished before T1 began"},
	{Options{}, "1 :invoke :txn [[:append :x 1]] | 1 :info :txn :timed-out | txn [[:r :x nil]] | txn [[:r :x nil]] => [[:r :x [1]]]", "list-append: held"},
	{Options{}, "1 :invoke :txn [[:append :x 1]] | 1 :fail :txn | txn [[:r :x nil]] => [[:r :x [1]]]",
		"list-append: G1a T1 read key :x with T2's append of 1, although T2 failed"},
	{Options{}, "txn [[:append :x 1] [:append :x 2]] | txn [[:r :x nil]] => [[:r :x [1]]]",
		"list-append: G1b T1 read key :x as [1], in the middle of T2, which appended 1 and then 2"},
	{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] => [[:r :x [1 7]]]", "list-append: unwritten-element T1 read key :x with the element 7, which nobody appended"},
	{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] => [[:r :x [1 1]]]", "list-append: duplicate-elements T1 read key :x with the element 1 twice, which T2 appended once"},
	{Options{}, "txn [[:append :x 1] [:r :x nil]]", "list-append: internal T1 read key :x as [], after it had appended 1"},
	{Options{}, "txn [[:r :x nil] [:append :x 1]] => [[:r :x [1]] [:append :x 1]]", "list-append: future-read T1 read key :x with 1 in it, and only then appended that itself"},
	{Options{}, "txn [[:append :x 1] [:append :x 2]] | txn [[:append :x 3]] | txn [[:r :x nil]] => [[:r :x [2 1 3]]]",
		"list-append: incompatible-order T1 read key :x as [2 …], although T2 appended 1 before 2"},

	{Options{}, "1 :invoke :txn [[:append :x 1]] | 1 :fail :txn", "list-append: undecided no operation succeeded"},
	{Options{}, "txn [[:append :x 1]]", "list-append: undecided no read saw another transaction's write"},
	{Options{}, "txn [[:append :x 1] [:r :x nil]] => [[:append :x 1] [:r :x [1]]]", "list-append: undecided no read saw another"},
	{Options{Consistency: "serializable"}, "txn [[:append :x 1]] | txn [[:r :x nil]]", "list-append: undecided no read saw another"},

	{Options{}, "txn [[:r :x nil]]", "error: transactions that only read fit several models"},
	{Options{}, "txn [[:append :x 1]] | txn [[:append :x 1]]", "error: line 3: 1 is appended to key :x a second time, after line 1"},
	{Options{}, "txn [[:append :x 1] [:append :x 1]]", "error: line 1: 1 is appended to key :x twice in one transaction"},
	{Options{}, "txn [[:append :x 1]] | txn [[:append :x]]", "error: line 3: a transaction of the model list-append holds [:r key value] and [:append key value], not [:append :x]"},
	{Options{}, "txn [[:append :x 1] [:w :x 2]]", "error: line 1: a transaction of the model list-append holds"},
	{Options{}, "txn 7 | txn [[:append :x 1]]", "error: line 1: a transaction must be a vector"},
	{Options{}, "txn [[:append :x 1]] => nil", "error: line 2: a transaction must be a vector"},
	{Options{}, "txn [[:append :x nil]]", "error: line 1: [:append :x nil] must write a number"},
	{Options{}, "txn [[:append :x 1]] => [[:append :x 2]]", "error: line 2: the transaction completes as [[:append :x 2]], but was invoked as [[:append :x 1]] on line 1"},
	{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] => [[:r :x 1]]", "error: line 4: a read of a list must return a vector or nil, not 1"},
	{Options{}, "txn [[:append :x 1]] | txn [[:r :x nil]] => [[:r :x [[1]]]]", "error: line 4: a list holds numbers"},
	{Options{Keys: independentKeys}, "txn [[:append :x 1]]", "error: the model list-append takes no independent keys"},
	{Options{Consistency: "serialisable"}, writeSkew, `error: unknown consistency level "serialisable": the levels are strict-serializable, strong-session-serializable,`},
	{Options{Consistency: "serializable"}, "write 1 | read nil => 1", "error: the model register takes no consistency level"},

	{Options{}, "txn [[:w :x 1]] | txn [[:r :x nil]] => [[:r :x 1]]", "rw-register: held"},
	{Options{Consistency: "read-uncommitted"}, "txn [[:w :x 1]] | txn [[:r :x nil]] => [[:r :x 1]]", "rw-register: undecided read-uncommitted restricts only the order of writes"},
	{Options{}, "txn [[:w :x 1]] | txn [[:w :x 2]] | txn [[:r :x nil]] => [[:r :x 1]]",
		"rw-register: G-single-item-realtime T1 read key :x as 1, which was in place before T2 began and wrote 2, yet T2 finished before T1 began"},
	{Options{}, "1 :invoke :txn [[:w :x 1]] | txn [[:w :x 2]] | 1 :ok :txn [[:w :x 1]] | txn [[:r :x 1]] | txn [[:r :x 2]]",
		"rw-register: G-single-item-realtime T1 read key :x as 2, which was in place before T3 began and read T2's write of 1, yet T2 finished before T1 began"},
	{Options{Consistency: "serializable"}, "txn [[:w :x 1]] | txn [[:w :x 2]] | txn [[:r :x nil]] => [[:r :x 1]]", "rw-register: held"},
	{Options{}, "txn [[:w :x 1]] | txn [[:r :x 1] [:w :x 2] [:w :y 2]] | txn [[:r :x 1] [:r :y 2]]",
		"rw-register: G-single-item T1 read key :x as 1, which T2 read too and replaced with 2, yet T1 read key :y with T2's write of 2"},
	{Options{}, "txn [[:w :x 1]] | txn [[:r :x 1] [:w :x 2]] | txn [[:r :x 1] [:w :x 3]]", "rw-register: lost-update T1 and T2 both read key :x as 1 and then wrote to it"},
	{Options{}, "txn [[:w :x 1] [:w :x 2]] | txn [[:r :x 1]]", "rw-register: G1b"},
	{Options{}, "1 :invoke :txn [[:w :x 1]] | 1 :fail :txn | txn [[:r :x 1]]", "rw-register: G1a"},
	{Options{}, "txn [[:w :x 1] [:r :x nil]]", "rw-register: internal T1 read key :x as nil, after it had written 1"},
	{Options{}, "txn [[:w :x 1]] | txn [[:w :x 1]]", "error: line 3: 1 is written to key :x a second time"},
	{Options{}, "txn [[:w :x 1]] | txn [[:r :x [1]]]", "error: line 4: a register holds a single value, not [1]"},

	{Options{}, "read nil => {0 5, 1 5} | transfer {:from 0, :to 1, :amount 2} | read nil => {0 3, 1 7}", "bank: held a total of 10 in 2 reads, beside 1 transfer"},
	{Options{}, "read nil => {0 5, 1 7} | read nil => {0 5, 1 5} | read nil => {0 3, 1 7}", "bank: wrong-total p0 read balances that add up to 12 instead of 10 at line 2"},
	{Options{Total: new(int64(100))}, "read nil => {0 5, 1 5}", "bank: wrong-total p0 read balances that add up to 10 instead of 100"},
	{Options{}, "read nil => {0 -1, 1 11}", "bank: negative-value p0 read a balance of -1 for account 0"},
	{Options{NegativeBalances: true}, "read nil => {0 -1, 1 11}", "bank: held"},
	{Options{}, "read nil => {0 nil, 1 10}", "bank: nil-balance"},
	{Options{}, "read nil => {0 10} | read nil => {0 5, 1 5}", "bank: unexpected-key"},
	{Options{}, `read nil => {"0" 10} | transfer {:from 0, :to 1, :amount 5} | read nil => {"0" 5, "1" 5}`, "bank: held"},
	{Options{}, "transfer {:from 0, :to 1, :amount 2}", "bank: undecided no read succeeded"},
	{Options{}, "transfer {:from 0, :to 1, :amount 2} | read nil => {}", "bank: undecided no read returned a balance"},
	{Options{}, "transfer 1", "error: line 1: a transfer must be a map"},
	{Options{}, "transfer {:source 0, :to 1, :amount 2}", "error: line 1: a transfer must be a map with the accounts :from and :to"},
	{Options{}, "read nil => {0 1.5}", "error: line 2: a balance must be an integer"},
	{Options{}, "read nil => {0 9223372036854775807, 1 1}", "error: line 2: the balances come to more than 64 bits"},
	{Options{NegativeBalances: true}, "write 1", "error: the model register has no balances"},
}

func TestTransactionsNeedNoFunctionOrProcess(t *testing.T) {
	for _, bare := range []string{
		`{:type :invoke :value [[:append 1 1]]} {:type :ok :value [[:append 1 1]]}
		{:type :invoke :value [[:r 1 nil]]} {:type :ok :f :txn :process 0 :value [[:r 1 [1]]]}`,
		`{"type": "invoke", "value": [["append", 1, 1]]} {"type": "ok", "value": [["append", 1, 1]]}
		{"type": "invoke", "value": [["r", 1, null]]} {"type": "ok", "f": "txn", "process": 0, "value": [["r", 1, [1]]]}`,
	} {
		if got := outcome(Check(t.Context(), strings.NewReader(bare), Options{})); !strings.HasPrefix(got, "list-append: held") {
			t.Error(got)
		}
	}
}

// The anomalies are those that Elle finds in these files.
func TestSimulatedStoresGetEllesVerdicts(t *testing.T) {
	levels := []string{"strict-serializable", "serializable", "snapshot-isolation", "read-committed"}
	const skew, missed, dirty = "G2-item", "G-single-item lost-update", "G1a G1b G1c"
	for name, want := range map[string]struct {
		anomalies [4]string
		strongest string
	}{
		"strict":    {[4]string{}, "the strongest level"},
		"lagging":   {[4]string{"G-single-item-realtime"}, "are serializable and strong-read-committed"},
		"snapshot":  {[4]string{skew, skew}, "is strong-snapshot-isolation"},
		"committed": {[4]string{missed, missed, missed}, "is strong-read-committed"},
		"dirty":     {[4]string{dirty, dirty, dirty, dirty}, "is strong-read-uncommitted"},
	} {
		data := publicFile(t, "transactions/"+name+".edn.gz")
		for i, level := range levels {
			r, err := Check(t.Context(), bytes.NewReader(data), Options{Consistency: level})
			if err != nil {
				t.Fatal(err)
			}
			if exitCode(r, nil) != min(1, len(want.anomalies[i])) {
				t.Errorf("%s at %s: %s", name, level, outcome(r, nil))
			}
			for kind := range strings.FieldsSeq(want.anomalies[i]) {
				if !slices.ContainsFunc(r.Report.Findings, func(f checkers.Finding) bool { return f.Kind == kind }) {
					t.Errorf("%s at %s has no %s", name, level, kind)
				}
			}
			if note := r.Report.Notes[0]; !strings.Contains(note, level) || !strings.HasSuffix(note, want.strongest) && i == 0 {
				t.Errorf("%s at %s: %s", name, level, note)
			}
		}
	}
}
