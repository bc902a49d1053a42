package page

import (
	"bytes"
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/results/internal/focus"
	"github.com/sunder-harness/sunder/results/internal/nodelog"
)

type logsData struct {
	Total int `json:"total"`
	// Files are named NODE/PROCESS.
	Files []label   `json:"files"`
	Lines []logLine `json:"lines"`
}

// logLine has short keys because there are thousands.
type logLine struct {
	At     seconds `json:"t"`
	File   int     `json:"f"`
	Number int     `json:"n"`
	Text   label   `json:"x"`
	// Alarming lines are warnings, errors and panics.
	Alarming bool `json:"a,omitempty"`
	// Gap is how many lines of this file were left out just before this one.
	Gap int `json:"g,omitempty"`
}

// alarms are how the common log formats mark a line that is worse than information.
var alarms = bytes.Fields([]byte(`"warn "error" "fatal" "panic" =warn =error =fatal WARN ERROR [ERR] FATAL panic: sunder:`))

// logs merges the nodes' logs. A log that cannot be read costs the page that
// log, and no more.
func (d *drawing) logs() logsData {
	data := logsData{Files: []label{}, Lines: []logLine{}}
	if d.Logs == nil {
		return data
	}
	names, _ := fs.Glob(d.Logs, "*/*.log") // the pattern is valid
	sizes := map[string]int64{}
	names = slices.DeleteFunc(names, func(name string) bool {
		info, err := fs.Stat(d.Logs, name)
		if err != nil || !info.Mode().IsRegular() {
			d.omitted = append(d.omitted, "nodes/"+name+" is not a file in the run folder, and was not read.")
			return true
		}
		sizes[name] = info.Size()
		return false
	})
	for _, name := range names {
		data.Files = append(data.Files, label(strings.TrimSuffix(name, ".log")))
	}

	// Each log gets an equal share, and what a small one leaves goes to the
	// larger: a node that floods its log crowds out no other.
	budget := logBudget
	for i, name := range slices.SortedFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) }) {
		sieve := focus.NewSieve[logLine](budget / (len(names) - i))
		total, err := d.sift(name, slices.Index(names, name), sieve)
		if err != nil {
			d.omitted = append(d.omitted, "A log could not be read: "+err.Error()+".")
		}
		var previous int
		for _, line := range sieve.Kept() {
			line.Gap, previous = line.Number-previous-1, line.Number
			data.Lines = append(data.Lines, line)
		}
		data.Total, budget = data.Total+total, budget-sieve.Used()
	}
	slices.SortStableFunc(data.Lines, func(a, b logLine) int { return cmp.Compare(a.At, b.At) })
	d.omit(len(data.Lines), data.Total, "log lines, favouring warnings and the time around the evidence and the faults", "nodes/")
	return data
}

func (d *drawing) sift(name string, file int, sieve *focus.Sieve[logLine]) (total int, err error) {
	f, err := d.Logs.Open(name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	err = nodelog.Scan(f, func(l nodelog.Line) {
		total++
		rank := d.focus.Rank(l.At, l.Number)
		if !sieve.Wants(min(rank, rank/rarity)) {
			return
		}
		// The level comes early, and a message may well mention an "error".
		head := l.Text[:min(len(l.Text), 60)]
		alarming := slices.ContainsFunc(alarms, func(word []byte) bool { return bytes.Contains(head, word) })
		if alarming {
			rank = min(rank, rank/rarity)
		}
		if sieve.Wants(rank) {
			line := logLine{At: seconds(l.At), File: file, Number: l.Number, Text: clipped(string(l.Text)), Alarming: alarming}
			sieve.Add(line, rank, 55+line.Text.size())
		}
	})
	return total, err
}
