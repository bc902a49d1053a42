package membership

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

var noUnplannedExit = property{
	name:   "no-unplanned-exit",
	safety: true,
	watch:  func() watcher { return &exitWatcher{} },
}

var (
	panicLine = regexp.MustCompile(`^panic: |^fatal error: |"level":"panic"|\bpanicked at\b|\bAssertion .* failed|^Segmentation fault|^Aborting on\b`)
	errorLine = regexp.MustCompile(`(?i)\b(fatal|error|critical|failed)\b`)
)

// exitWatcher reports one unplanned exit and counts the rest, which are mostly
// the same crash again.
type exitWatcher struct {
	unplanned []history.Event
	planned   int
	// lead is the first panic, or else the first exit.
	lead  history.Event
	table *checkers.Table
}

func (w *exitWatcher) observe(m *Monitor, e history.Event) {
	switch x := e.Exit; {
	case x == nil || x.OutOfMemory:
	case x.Permit != "":
		w.planned++
	default:
		w.unplanned = append(w.unplanned, e)
		if w.lead.Exit == nil || panicked(x) && !panicked(w.lead.Exit) {
			w.lead, w.table = e, m.tableOf("")
		}
	}
}

func (w *exitWatcher) outcome(a *audit) outcome {
	m, x := a.monitor, w.lead.Exit
	switch {
	case x != nil:
	case len(m.nodes) == 0:
		return undecided("no node was started")
	case w.planned == 0:
		return held("no server exited")
	default:
		return held(text.Plural(w.planned, "exit") + ", all asked for or permitted")
	}
	f := finding{sudden: true, passed: true, Finding: checkers.Finding{Nodes: []string{x.Node}, From: w.unplanned[0].Time, Table: w.table}}
	for _, e := range w.unplanned {
		if !slices.Contains(f.Nodes, e.Exit.Node) {
			f.Nodes = append(f.Nodes, e.Exit.Node)
		}
		f.To, f.Evidence = e.Time, append(f.Evidence, e.Index)
		n := m.node(e.Exit.Node)
		f.passed = f.passed && e.Time < m.healed && n != nil && n.Boot > e.Exit.Boot
	}
	how := fmt.Sprintf("exited with status %d", x.Code)
	switch f.Kind = "exit"; {
	case panicked(x):
		f.Kind, how = "panic", "panicked"
	case x.Signal != "":
		f.Kind, how = "signal", fmt.Sprintf("died of a signal (%s)", x.Signal)
	}
	f.Summary = fmt.Sprintf("%s on %s %s", cmp.Or(x.Process, "the server"), x.Node, how)
	if f.Kind != "panic" {
		f.Summary += " when no step asked it to"
	}
	if n := len(w.unplanned); n > 1 {
		f.Summary += fmt.Sprintf(" (one of %s unplanned exits)", number(n))
	}
	if line := tellingLine(x.Tail); line != "" {
		f.Summary += ": " + quote(line)
	}
	return broken(f)
}

func panicked(x *history.Exit) bool { return slices.ContainsFunc(x.Tail, panicLine.MatchString) }

// tellingLine picks the start of a panic, else the last error, else the last words.
func tellingLine(tail []string) string {
	if i := slices.IndexFunc(tail, panicLine.MatchString); i >= 0 {
		return message(tail[i])
	}
	last := ""
	for _, line := range slices.Backward(tail) {
		if errorLine.MatchString(line) {
			return message(line)
		}
		last = cmp.Or(last, strings.TrimSpace(line))
	}
	return message(last)
}

// message strips a structured log line down to its words.
func message(line string) string {
	var record struct{ Msg, Error string }
	switch err := json.Unmarshal([]byte(line), &record); {
	case err != nil || record.Msg == "":
		return line
	case record.Error == "":
		return record.Msg
	default:
		return record.Msg + ": " + record.Error
	}
}

// IsCrash reports whether a line of a server's output announces a panic, a
// failed assertion or the like.
func IsCrash(line []byte) bool {
	// The pattern is slow, and every line that a server prints comes here.
	for _, hint := range []string{"panic", "fatal error", "Assertion", "Segmentation", "Aborting"} {
		if bytes.Contains(line, []byte(hint)) {
			return panicLine.Match(line)
		}
	}
	return false
}
