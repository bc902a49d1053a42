package membership

import (
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/text"
)

// hiddenCrashes holds the log lines that report a crash for which no exit followed. That
// happens when a worker process crashes, or when the server runs under a supervisor of its
// own.
type hiddenCrashes []crashLine

type crashLine struct {
	history.Event
	table *checkers.Table
}

func (h *hiddenCrashes) observe(m *Monitor, e history.Event) {
	if e.Match != nil && e.Match.Pattern == crash.Pattern {
		*h = append(*h, crashLine{e, m.tableOf("")})
	}
	if x := e.Exit; x != nil && (x.OutOfMemory || endingOf(x).Crashed && (x.Permit == "" || endingOf(x).RuntimeError)) {
		*h = slices.DeleteFunc(*h, func(line crashLine) bool { return line.Match.Node == x.Node })
	}
}

// findings returns one finding for each different crash.
func (h hiddenCrashes) findings() (all []finding) {
	for _, e := range h {
		end := crash.Read([]string{e.Match.Line}, 1, "")
		mark := fingerprint.Crash(end.Message, end.Frame)
		if len(all) == maxCrashes || slices.ContainsFunc(all, func(f finding) bool { return f.Fingerprint == mark }) {
			continue
		}
		f := finding{sudden: true, overBeforeHeal: true}
		f.Kind, f.Fingerprint, f.Table = "panic", mark, e.table
		f.Summary = fmt.Sprintf("a process on %s crashed, though its server did not exit: %s", e.Match.Node, text.Quote(end.Message))
		f.Nodes, f.From, f.To, f.Evidence = []string{e.Match.Node}, e.Time, e.Time, []int{e.Index}
		all = append(all, f)
	}
	return all
}
