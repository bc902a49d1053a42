package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

const maxWitness = 24

// witness is a small timeline. It keeps the order of events and not their
// distance, since a write of 2 ms and a read 5 s later must both be seen.
type witness struct {
	Key    string
	Ops    []witnessOp
	Faults []witnessFault
	More   int
	// Transactions means that the operations are transactions, which have names.
	// They are in the order of their Cycle, if they have one.
	Transactions bool
	Cycle        []checkers.Dependency
	Drawing      cycleDrawing
}

// place is a stretch of a witness, in shares of its width.
type place struct {
	Left, Width float64
}

type witnessOp struct {
	checkers.WitnessOp
	place
	// Blamed marks the operation that the finding's sentence is about.
	Blamed bool
}

type witnessFault struct {
	Verb, Text string
	interval
	place
}

func (d *drawing) witness(f checkers.Finding) *witness {
	if len(f.Witness) == 0 {
		return nil
	}
	ops := f.Witness[max(0, len(f.Witness)-maxWitness):]
	w := &witness{Key: ops[0].Key, More: len(f.Witness) - len(ops), Transactions: ops[0].Name != ""}
	if w.Transactions {
		// The finding's sentence is about the first ones.
		ops, w.Cycle, w.Drawing = f.Witness[:len(ops)], f.Cycle[:min(len(f.Cycle), maxWitness)], drawCycle(f.Cycle)
	}
	if d.untimed() {
		ops = d.byPosition(ops)
	}
	var moments []time.Duration
	blamed := -1
	for i, op := range ops {
		moments = append(moments, op.Call)
		if op.Outcome != history.Unknown {
			moments = append(moments, op.Return)
		}
		if op.Outcome == history.OK && strings.HasPrefix(f.Summary, cmp.Or(op.Name, Client(op))+" ") {
			blamed = i
		}
	}
	first, final := slices.Min(moments), slices.Max(moments)
	for _, s := range d.faultsAround(ops, first, final) {
		w.Faults = append(w.Faults, witnessFault{Verb: s.Verb, Text: s.Text, interval: interval{s.From, s.Until}})
	}
	for _, fault := range w.Faults {
		moments = append(moments, min(max(fault.From, first), final), min(fault.To, final))
	}
	slices.Sort(moments)
	moments = slices.Compact(moments)

	// What began earlier or ended later runs off the edge, half a slot away.
	x := func(t time.Duration) float64 {
		i, found := slices.BinarySearch(moments, t)
		if !found {
			return float64(i) / float64(len(moments))
		}
		return (float64(i) + 0.5) / float64(len(moments))
	}
	between := func(from, to time.Duration) place { return place{x(from), x(to) - x(from)} }
	for i, op := range ops {
		if op.Outcome == history.Unknown {
			op.Return = final + 1
		}
		w.Ops = append(w.Ops, witnessOp{op, between(op.Call, op.Return), i == blamed})
	}
	for i, fault := range w.Faults {
		w.Faults[i].place = between(fault.From, fault.To)
	}
	return w
}

// byPosition puts the positions of events in place of their times, which is all
// that laying out a witness needs.
func (d *drawing) byPosition(ops []checkers.WitnessOp) []checkers.WitnessOp {
	ops = slices.Clone(ops)
	for i, w := range ops {
		at, found := slices.BinarySearchFunc(d.ops, w.Index, func(o op, index int) int { return cmp.Compare(o.index, index) })
		if found {
			ops[i].Call, ops[i].Return = time.Duration(w.Index), time.Duration(d.ops[at].last)
		}
	}
	return ops
}

// faultsAround returns a few of the faults between two times. Those during which
// an operation ran are the last to be left out, and then the latest.
func (d *drawing) faultsAround(ops []checkers.WitnessOp, from, to time.Duration) []*steps.Step {
	var during, between []*steps.Step
	for _, s := range d.faults() {
		switch {
		case slices.ContainsFunc(ops, func(op checkers.WitnessOp) bool { return s.InPlace(op.Call, op.Return) }):
			during = append(during, s)
		case s.InPlace(from, to):
			between = append(between, s)
		}
	}
	during = during[:min(len(during), maxWitness)]
	between = between[max(0, len(between)-max(0, storySteps-len(during))):]
	return slices.SortedStableFunc(slices.Values(append(during, between...)), func(a, b *steps.Step) int { return cmp.Compare(a.From, b.From) })
}

// Client names who sent an operation: "p3 on n2".
func Client(op checkers.WitnessOp) string { return client(op.Process, op.Node) }

func client(process int, node string) string {
	if node == "" {
		return fmt.Sprintf("p%d", process)
	}
	return fmt.Sprintf("p%d on %s", process, text.Clip(node, 80))
}

// Timing says when an operation was sent and how it ended.
func Timing(op checkers.WitnessOp) string {
	sent := fmt.Sprintf("%.3f s", op.Call.Seconds())
	switch op.Outcome {
	case history.OK:
		return sent + ", took " + text.Span(op.Return-op.Call)
	case history.Fail:
		return sent + ", failed"
	default:
		return sent + ", outcome unknown"
	}
}
