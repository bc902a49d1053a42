package imported

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// Each contender runs in a process of its own, so that its peak memory is its own.
const contenderVar = "SUNDER_BENCH_CONTENDER"

// Porcupine is stopped at these limits, and counts as undecided.
const (
	porcupineTime   = 20 * time.Second
	porcupineMemory = 4 << 30
)

func TestMain(m *testing.M) {
	name := os.Getenv(contenderVar)
	if name == "" {
		os.Exit(m.Run())
	}
	if err := contend(name, os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type measurement struct {
	Verdict   checkers.Verdict
	Wall, CPU time.Duration
	Peak      int64
}

func (m measurement) report(b *testing.B, name string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(m.Wall.Seconds()*1000, name+"-wall-ms")
	b.ReportMetric(m.CPU.Seconds()*1000, name+"-cpu-ms")
	if m.Peak > 0 {
		b.ReportMetric(float64(m.Peak)/1e6, name+"-peak-MB")
	}
}

// stopwatch returns a way to read the wall and CPU time since now.
func stopwatch() func() measurement {
	cpu := func() time.Duration {
		var u syscall.Rusage
		// It fails only for bad arguments.
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u)
		return time.Duration(u.Utime.Nano() + u.Stime.Nano())
	}
	start, used := time.Now(), cpu()
	return func() measurement { return measurement{Wall: time.Since(start), CPU: cpu() - used} }
}

// peakMemory does not ask getrusage, whose figure a child inherits from its parent.
func peakMemory() (int64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	var kB int64
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(rest, &kB)
	return kB << 10, err
}

var contenders = map[string]func(io.Reader) (checkers.Verdict, error){
	"sunder": func(r io.Reader) (checkers.Verdict, error) {
		result, err := Check(context.Background(), r, Options{Model: "cas-register"})
		return checkers.Combine("jepsen", result.Report).Verdict, err
	},
	"transactions": func(r io.Reader) (checkers.Verdict, error) {
		result, err := Check(context.Background(), r, Options{})
		return checkers.Combine("jepsen", result.Report).Verdict, err
	},
	"reader": func(r io.Reader) (checkers.Verdict, error) {
		_, err := jepsen.Read(context.Background(), r, math.MaxInt64)
		return checkers.Inconclusive, err
	},
	"porcupine": func(r io.Reader) (checkers.Verdict, error) {
		registers, _, err := readRegisters(r)
		if err != nil {
			return "", err
		}
		return askPorcupine(forPorcupine(registers[0], false)), nil
	},
}

// contend is the child's side: it judges its input and prints a measurement.
func contend(name string, input io.Reader) error {
	var (
		verdict checkers.Verdict
		done    = make(chan error, 1)
		elapsed = stopwatch()
	)
	go func() {
		var err error
		verdict, err = contenders[name](input)
		done <- err
	}()
	for watch := time.Tick(50 * time.Millisecond); ; {
		select {
		case failure := <-done:
			m := elapsed()
			peak, err := peakMemory()
			m.Verdict, m.Peak = verdict, peak
			return errors.Join(failure, err, json.NewEncoder(os.Stdout).Encode(m))
		case <-watch:
			m := elapsed()
			if m.Peak, _ = peakMemory(); m.Peak > porcupineMemory {
				m.Verdict = checkers.Inconclusive
				return json.NewEncoder(os.Stdout).Encode(m)
			}
		}
	}
}

// measure runs a contender on a file several times, and returns the median.
func measure(b *testing.B, name, path string, runs int) measurement {
	b.Helper()
	all := make([]measurement, runs)
	for i := range all {
		input, err := os.Open(path)
		if err != nil {
			b.Fatal(err)
		}
		child := exec.CommandContext(b.Context(), os.Args[0])
		child.Env, child.Stdin, child.Stderr = append(os.Environ(), contenderVar+"="+name), input, os.Stderr
		out, err := child.Output()
		if err := errors.Join(err, input.Close(), json.Unmarshal(out, &all[i])); err != nil {
			b.Fatalf("%s: %v", name, err)
		}
	}
	return median(all)
}

// median takes each time's own median, but the highest peak.
func median(all []measurement) measurement {
	m := slices.MaxFunc(all, func(a, b measurement) int { return cmp.Compare(a.Peak, b.Peak) })
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.Wall, b.Wall) })
	m.Wall = all[len(all)/2].Wall
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.CPU, b.CPU) })
	m.CPU = all[len(all)/2].CPU
	return m
}

func readRegisters(r io.Reader) ([]linearizability.Register, *file, error) {
	h, err := jepsen.Read(context.Background(), r, math.MaxInt64)
	if err != nil {
		return nil, nil, err
	}
	f, err := newFile(h, Options{Model: "cas-register"})
	if err != nil {
		return nil, nil, err
	}
	registers, _, err := f.registers(func(v jepsen.Value) jepsen.Value { return v })
	return registers, f, err
}

// forPorcupine drops failed operations, and if asked to prune, the timed-out
// ones whose value nothing reads or expects after their call.
func forPorcupine(r linearizability.Register, prune bool) []porcupine.Operation {
	lastSeen := map[int32]int32{}
	for _, op := range r.Ops {
		if prune && !op.Failed && op.F == linearizability.Read {
			lastSeen[op.Value] = max(lastSeen[op.Value], op.Return)
		} else if prune && !op.Failed && op.F == linearizability.CAS {
			lastSeen[op.Old] = max(lastSeen[op.Old], op.Return)
		}
	}
	var list []porcupine.Operation
	for _, op := range r.Ops {
		if !op.Failed && (!prune || op.Return != linearizability.Never || lastSeen[op.Value] > op.Call) {
			list = append(list, porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)})
		}
	}
	return list
}

func askPorcupine(list []porcupine.Operation) checkers.Verdict {
	result := porcupine.CheckOperationsTimeout(porcupine.Model{
		Init: func() any { return int32(0) },
		Step: func(state, input, _ any) (bool, any) {
			op, v := input.(linearizability.RegisterOp), state.(int32)
			switch {
			case op.F == linearizability.Read:
				return op.Value == v, state
			case op.F == linearizability.Write || op.Old == v:
				return true, op.Value
			default:
				return op.Return == linearizability.Never, state
			}
		},
		Hash: func(state any) uint64 { return uint64(state.(int32)) },
	}, list, porcupineTime)
	return map[porcupine.CheckResult]checkers.Verdict{
		porcupine.Ok: checkers.Pass, porcupine.Illegal: checkers.Violation, porcupine.Unknown: checkers.Inconclusive,
	}[result]
}
