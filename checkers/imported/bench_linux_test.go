package imported

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
)

// runs is how often a quick contender is measured.
const runs = 5

func (sim simulation) save(b *testing.B) (path string, size int64) { return save(b, sim.write) }

func save(b *testing.B, write func(io.Writer) error) (path string, size int64) {
	b.Helper()
	f, err := os.Create(filepath.Join(b.TempDir(), "history.edn"))
	if err != nil {
		b.Fatal(err)
	}
	failure := write(f)
	info, err := f.Stat()
	if err := errors.Join(failure, err, f.Close()); err != nil {
		b.Fatal(err)
	}
	return f.Name(), info.Size()
}

// contest has both checkers read and judge one file.
func contest(b *testing.B, sim simulation, path string) (ours, theirs measurement) {
	b.Helper()
	want := map[bool]checkers.Verdict{false: checkers.Pass, true: checkers.Violation}[sim.Stale]
	ours, theirs = measure(b, "sunder", path, runs), measure(b, "porcupine", path, 1)
	if ours.Verdict != want || theirs.Verdict != want && theirs.Verdict != checkers.Inconclusive {
		b.Fatalf("sunder says %s and Porcupine %s, want %s", ours.Verdict, theirs.Verdict, want)
	}
	ours.report(b, "sunder")
	theirs.report(b, "porcupine")
	b.Logf("sunder: %s; Porcupine: %s", ours.Verdict, theirs.Verdict)
	return ours, theirs
}

func BenchmarkLongHistory(b *testing.B) {
	sim := simulation{Ops: 100_000, Clients: 5}
	path, _ := sim.save(b)
	for b.Loop() {
		ours, theirs := contest(b, sim, path)
		b.ReportMetric(float64(theirs.Wall)/float64(ours.Wall), "x-faster")
		b.ReportMetric(float64(theirs.CPU)/float64(ours.CPU), "x-less-cpu")
		b.ReportMetric(float64(theirs.Peak)/float64(ours.Peak), "x-smaller")
	}
}

func BenchmarkMillionValid(b *testing.B) { million(b, false) }
func BenchmarkMillionStale(b *testing.B) { million(b, true) }

func million(b *testing.B, stale bool) {
	sim := simulation{Ops: 1_000_000, Clients: 64, TimedOut: 0.05, Stale: stale}
	path, size := sim.save(b)
	sim.Ops /= 10
	tenthPath, _ := sim.save(b)
	for b.Loop() {
		tenth, reader := measure(b, "sunder", tenthPath, runs), measure(b, "reader", path, runs)
		ours, _ := contest(b, sim, path)
		b.ReportMetric(float64(size)/1e6, "file-MB")
		b.ReportMetric(float64(size)/1e6/reader.Wall.Seconds(), "read-MB/s")
		b.ReportMetric(float64(size)/1e6/reader.CPU.Seconds(), "read-MB/cpu-s")
		b.ReportMetric(float64(ours.Wall)/float64(tenth.Wall), "x-tenth-wall")
		b.ReportMetric(float64(ours.CPU)/float64(tenth.CPU), "x-tenth-cpu")
	}
}

func BenchmarkRepeatedValues(b *testing.B) {
	sim := simulation{Ops: 1000, Clients: 10, Values: 5, TimedOut: 0.1, Stale: true}
	path, _ := sim.save(b)
	for b.Loop() {
		contest(b, sim, path)
	}
}

// BenchmarkEtcdLogs times the check alone. Sunder's includes its witnesses.
func BenchmarkEtcdLogs(b *testing.B) {
	type etcdLog struct {
		registers     []linearizability.Register
		file          *file
		plain, pruned []porcupine.Operation
		exit          int
	}
	var logs []etcdLog
	for _, row := range publicHistories(b) {
		if strings.HasPrefix(row.path, "porcupine/jepsen/") {
			registers, f, err := readRegisters(bytes.NewReader(row.data))
			if err != nil {
				b.Fatal(err)
			}
			logs = append(logs, etcdLog{registers, f, forPorcupine(registers[0], false), forPorcupine(registers[0], true), row.exit})
		}
	}
	// timeAll gives the time of one round.
	timeAll := func(rounds int, check func(etcdLog) checkers.Verdict) measurement {
		elapsed := stopwatch()
		for range rounds {
			for n, log := range logs {
				if got := check(log); got.ExitCode() != log.exit {
					b.Fatalf("log %d is judged a %s", n, got)
				}
			}
		}
		m := elapsed()
		return measurement{Wall: m.Wall / time.Duration(rounds), CPU: m.CPU / time.Duration(rounds)}
	}
	for b.Loop() {
		// The three take turns of about equal length, so that other load on the
		// machine falls on them alike.
		var all [3][]measurement
		for range 2*runs + 1 {
			all[0] = append(all[0], timeAll(15, func(log etcdLog) checkers.Verdict {
				report := linearizability.CheckRegisters(b.Context(), log.registers, log.file.log, linearizability.Budget{})
				return checkers.Combine("jepsen", report).Verdict
			}))
			all[1] = append(all[1], timeAll(1, func(log etcdLog) checkers.Verdict { return askPorcupine(log.plain) }))
			all[2] = append(all[2], timeAll(1, func(log etcdLog) checkers.Verdict { return askPorcupine(log.pruned) }))
		}
		ours, plain, pruned := median(all[0]), median(all[1]), median(all[2])
		ours.report(b, "sunder")
		plain.report(b, "porcupine")
		pruned.report(b, "pruned")
		b.ReportMetric(float64(len(logs)), "logs")
		b.ReportMetric(float64(plain.Wall)/float64(ours.Wall), "x-faster")
		b.ReportMetric(float64(plain.CPU)/float64(ours.CPU), "x-less-cpu")
		b.ReportMetric(float64(pruned.Wall)/float64(ours.Wall), "x-faster-than-pruned")
	}
}
