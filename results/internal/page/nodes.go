package page

import (
	"slices"
	"strconv"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

const (
	maxLastWords = 3
	tailLines    = 40
)

// life is one boot of a node.
type life struct {
	history.Identity
	interval
	// exit is nil if the node ran to the end.
	exit *history.Exit
}

func lives(h *history.History, end time.Duration) []life {
	var all []life
	latest := map[string]int{}
	for _, e := range h.Events {
		if id := e.Identity; id != nil {
			i, seen := latest[id.Node]
			if seen && all[i].Boot == id.Boot {
				all[i].Identity = *id
				continue
			}
			if seen {
				all[i].To = min(all[i].To, e.Time)
			}
			latest[id.Node], all = len(all), append(all, life{Identity: *id, interval: interval{e.Time, end}})
		}
		if x := e.Exit; x != nil {
			// An exit may be logged after the next boot has begun.
			for i := len(all) - 1; i >= 0; i-- {
				if l := &all[i]; l.Node == x.Node && l.Boot == x.Boot {
					if l.exit == nil {
						l.To, l.exit = min(l.To, e.Time), x
					}
					break
				}
			}
		}
	}
	return all
}

// startedBy lists the slots that had run by a time, in the header's order.
func (d *drawing) startedBy(at time.Duration) []string {
	var nodes []string
	for _, l := range d.lives {
		if l.From <= at && !slices.Contains(nodes, l.Node) {
			nodes = append(nodes, l.Node)
		}
	}
	slices.SortStableFunc(nodes, d.byNode)
	return nodes
}

// holders lists the nodes that run with a member ID at a time.
func (d *drawing) holders(id string, at time.Duration) []string {
	var nodes []string
	for _, l := range d.lives {
		if id != "" && l.ID == id && l.From <= at && (at < l.To || l.To == d.end) && !slices.Contains(nodes, l.Node) {
			nodes = append(nodes, l.Node)
		}
	}
	slices.SortFunc(nodes, d.byNode)
	return nodes
}

func (d *drawing) byNode(a, b string) int {
	slots := d.History.Header.Nodes
	return slices.Index(slots, a) - slices.Index(slots, b)
}

type identityRow struct {
	life
	// Fields are name, ID, address, disk and version.
	Fields []field
	Ended  string
}

// field is marked where it differs from the node's previous boot.
type field struct {
	Text    string
	Changed bool
}

func (d *drawing) identities() []identityRow {
	var rows []identityRow
	previous := map[string][]string{}
	for _, l := range d.lives {
		row := identityRow{life: l}
		values := []string{l.Name, l.ID, l.Addr, strconv.Itoa(l.Disk), l.Version}
		for i, v := range values {
			before := previous[l.Node]
			row.Fields = append(row.Fields, field{v, before != nil && before[i] != v && before[i] != "" && v != ""})
		}
		if l.exit != nil {
			row.Ended = exitText(l.exit)
		}
		rows, previous[l.Node] = append(rows, row), values
	}
	return thin(d, rows, rowBudget, "boots", func(r identityRow) (time.Duration, int) {
		return r.From, 300 + label(r.Node+r.Name+r.ID+r.Addr+r.Ended).size()
	})
}

// lastWords is the end of the log of a process that nobody asked to exit.
type lastWords struct {
	At    time.Duration
	Text  string
	Lines []string
}

// lastWords picks the exits among the events, except those that left nothing to read and were asked for.
func (d *drawing) lastWords(events []history.Event) []lastWords {
	var all []lastWords
	for _, e := range events {
		if x := e.Exit; x != nil && (x.Permit == "" || len(x.Tail) > 0) {
			w := lastWords{At: e.Time, Text: exitText(x)}
			// A crash report has its cause at the top, except Python's, which ends with it.
			lines := x.Tail
			if len(lines) > tailLines {
				lines = slices.Concat(lines[:tailLines-3], []string{"…"}, lines[len(lines)-2:])
			}
			for _, line := range lines {
				w.Lines = append(w.Lines, text.Clip(line, 500))
			}
			all = append(all, w)
		}
	}
	d.omit(maxLastWords, len(all), "unplanned exits with their last lines", "the history")
	return all[:min(len(all), maxLastWords)]
}

// leadingLastWords are shown under the headline. The stack trace of a mere
// consequence stays with its own finding.
func (d *drawing) leadingLastWords(leading *finding) []lastWords {
	if leading != nil {
		return leading.LastWords
	}
	return d.lastWords(slices.DeleteFunc(slices.Clone(d.History.Events), func(e history.Event) bool {
		return e.Exit == nil || e.Exit.Permit != "" || d.Verdict == checkers.Pass
	}))
}
