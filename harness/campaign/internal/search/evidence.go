package search

import (
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func evidenceOf(f checkers.Finding, h *history.History) (events []history.Event) {
	for _, i := range f.Evidence {
		if i >= 0 && i < len(h.Events) {
			events = append(events, h.Events[i])
		}
	}
	return events
}

// workloadsIn lists the workloads of the operations that a finding names.
func workloadsIn(f checkers.Finding, h *history.History) (workloads []plan.Word) {
	for _, e := range evidenceOf(f, h) {
		if e.Op != nil {
			workloads = append(workloads, plan.Word(e.Op.Workload))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(workloads)))
}

// framesIn lists those of the sorted functions that begin a line of a crash's output, as the frames of a Go stack do.
func framesIn(f checkers.Finding, h *history.History, functions []string) (frames []string) {
	for _, e := range evidenceOf(f, h) {
		if e.Exit == nil {
			continue
		}
		for _, line := range e.Exit.Tail {
			name := line[:max(0, strings.LastIndex(line, "("))]
			if _, listed := slices.BinarySearch(functions, name); listed && !slices.Contains(frames, name) {
				frames = append(frames, name)
			}
		}
	}
	return frames
}
