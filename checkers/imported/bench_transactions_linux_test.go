package imported

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/internal/txntest"
)

// BenchmarkMillionTransactions reads and judges list-append files at the default
// level and budget. The weaker stores give anomalies throughout the history.
func BenchmarkMillionTransactions(b *testing.B) {
	for _, store := range []txntest.Store{txntest.Strict, txntest.Lagging, txntest.Committed, txntest.Dirty} {
		b.Run(store.Promise(), func(b *testing.B) {
			file := func(txns int) (string, int64) {
				sim := txntest.Simulation{Store: store, Txns: txns, Clients: 10, Keys: 10, ListSize: 32, Aborts: 0.04, TimeOuts: 0.02}
				return save(b, func(w io.Writer) error { return txntest.WriteEDN(w, sim.Run(rand.New(rand.NewPCG(1, 0))), false) })
			}
			path, size := file(1_000_000)
			tenthPath, _ := file(100_000)
			want := checkers.Violation
			if store == txntest.Strict {
				want = checkers.Pass
			}
			for b.Loop() {
				tenth, whole := measure(b, "transactions", tenthPath, runs), measure(b, "transactions", path, runs)
				if tenth.Verdict != want || whole.Verdict != want {
					b.Fatalf("the verdicts are %s and %s, want %s", tenth.Verdict, whole.Verdict, want)
				}
				tenth.report(b, "tenth")
				whole.report(b, "million")
				b.ReportMetric(float64(size)/1e6, "file-MB")
				b.ReportMetric(float64(whole.Wall)/float64(tenth.Wall), "x-tenth-wall")
				b.ReportMetric(float64(whole.CPU)/float64(tenth.CPU), "x-tenth-cpu")
			}
		})
	}
}
