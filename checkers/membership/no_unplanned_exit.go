package membership

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/text"
)

var noUnplannedExit = property{
	name:   "no-unplanned-exit",
	safety: true,
	watch:  func() watcher { return &exitWatcher{} },
}

// maxCrashes bounds the number of findings when a server keeps crashing with different messages.
const maxCrashes = 5

// exitWatcher reports each different crash once, so that a known one cannot hide another.
// Other unplanned exits get a finding of their own only if nothing crashed, since they are
// mostly a crashed server's attempts to start again.
type exitWatcher struct {
	unplanned []unplannedExit
	hidden    hiddenCrashes
	planned   int
	// joining are the nodes of the final join, until it has succeeded.
	joining []string
}

type unplannedExit struct {
	history.Event
	crash.Ending
	table *checkers.Table
}

// reported means that the server printed a report of its crash.
func (x unplannedExit) reported() bool {
	return x.Crashed && slices.ContainsFunc(x.Exit.Tail, crash.Begins)
}

func (x unplannedExit) fingerprint() string {
	// The last log line before a signal shows only what the server happened to be doing, so it
	// does not identify the bug.
	if x.Exit.Signal != "" && !x.reported() {
		return fingerprint.Name(x.Exit.Signal)
	}
	return fingerprint.Crash(x.Message, x.Frame)
}

func endingOf(x *history.Exit) crash.Ending { return crash.Read(x.Tail, x.Code, x.Signal) }

func (w *exitWatcher) observe(m *Monitor, e history.Event) {
	if s := e.Step; s != nil && s.Does() == history.FinalJoin {
		w.joining = s.Nodes
		if s.Outcome == history.OK {
			w.joining = nil
		}
	}
	w.hidden.observe(m, e)
	if e.Exit == nil || e.Exit.OutOfMemory {
		return
	}
	end := endingOf(e.Exit)
	// Older histories may record a step's permit for a runtime error, which still counts as unplanned.
	if e.Exit.Permit != "" && (!end.RuntimeError || e.Exit.Step == 0) {
		w.planned++
		return
	}
	w.unplanned = append(w.unplanned, unplannedExit{e, end, m.tableOf("")})
}

func (w *exitWatcher) outcome(a *audit) outcome {
	switch {
	case len(w.unplanned) > 0:
	case len(w.hidden) > 0:
		return broken(w.hidden.findings()...)
	case len(a.monitor.nodes) == 0:
		return undecided("no node was started")
	case w.planned == 0:
		return held("no server exited")
	default:
		return held(text.Plural(w.planned, "exit") + ", all asked for or permitted")
	}
	crashes, plain := split(w.unplanned, func(x unplannedExit) bool { return x.Crashed })
	var bugs [][]unplannedExit
	for _, x := range crashes {
		i := slices.IndexFunc(bugs, func(bug []unplannedExit) bool { return bug[0].fingerprint() == x.fingerprint() })
		switch {
		case i >= 0:
			bugs[i] = append(bugs[i], x)
		case len(bugs) < maxCrashes:
			bugs = append(bugs, []unplannedExit{x})
		default:
			plain = append(plain, x)
		}
	}
	if len(bugs) == 0 {
		bugs = append(bugs, nil)
	}
	bugs[0] = append(bugs[0], plain...)
	findings := make([]finding, len(bugs))
	for i, exits := range bugs {
		findings[i] = w.explain(a, exits)
	}
	return broken(append(findings, w.hidden.findings()...)...)
}

// explain makes a finding that describes the first exit, and counts the others.
func (w *exitWatcher) explain(a *audit, exits []unplannedExit) finding {
	lead := exits[0]
	x := lead.Exit
	f := finding{sudden: true, overBeforeHeal: true, incidental: true}
	f.From, f.Table, f.Fingerprint = lead.Time, lead.table, lead.fingerprint()
	for _, e := range exits {
		if !slices.Contains(f.Nodes, e.Exit.Node) {
			f.Nodes = append(f.Nodes, e.Exit.Node)
		}
		f.From, f.To, f.Evidence = min(f.From, e.Time), max(f.To, e.Time), append(f.Evidence, e.Index)
		n := a.monitor.node(e.Exit.Node)
		f.overBeforeHeal = f.overBeforeHeal && e.Time < a.healed.start && n != nil && n.Boot > e.Exit.Boot
		f.incidental = f.incidental && e.Refusal != "" && slices.Contains(w.joining, e.Exit.Node)
	}
	var how string
	switch {
	case lead.reported():
		f.Kind, how = "panic", "panicked"
	case x.Signal != "":
		f.Kind, how = "signal", fmt.Sprintf("died of a signal (%s) when no step asked it to", x.Signal)
	default:
		f.Kind, how = "exit", fmt.Sprintf("exited with status %d when no step asked it to", x.Code)
	}
	f.Summary = fmt.Sprintf("%s on %s %s", cmp.Or(x.Process, "the server"), x.Node, how)
	if lead.Frame != "" {
		f.Summary += " in " + lead.Frame
	}
	if n := len(exits); n > 1 {
		f.Summary += fmt.Sprintf(" (one of %s unplanned exits)", number(n))
	}
	if lead.Message != "" {
		f.Summary += ": " + text.Quote(lead.Message)
	}
	if lead.Refusal != "" {
		f.Summary += ", after " + text.Quote(lead.Refusal)
	}
	return f
}

// IsCrash reports whether a line of a server's output announces a panic, a
// failed assertion or the like.
func IsCrash(line []byte) bool { return crash.Begins(string(line)) }
