package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results"
)

// show prints a result: as one line of JSON, or for people. The footer follows
// the findings.
func (s *session) show(r results.Result, asJSON bool, footer ...string) {
	var b strings.Builder
	if asJSON {
		_ = json.NewEncoder(&b).Encode(r) // plain data into memory cannot fail
		s.print(b.String())
		return
	}
	b.WriteString(indented("", strings.ToUpper(string(r.Verdict))+"  "+subject(r)))
	for _, f := range r.Findings {
		writeFinding(&b, f)
	}
	for _, reason := range r.Reasons {
		// Beside findings, a bare reason would read as one more.
		if len(r.Findings) > 0 {
			reason = "not decided: " + reason
		}
		b.WriteString(indented("  ", reason))
	}
	for _, note := range r.Notes {
		b.WriteString(indented("  ", "note: "+note))
	}
	for _, line := range r.Config.Lines() {
		b.WriteString(indented("  ", line))
	}
	b.WriteString(indented("  ", exercised(r)))
	if note := (results.Folder{Dir: r.Dir}).EvidenceNote(); note != "" {
		b.WriteString(indented("  ", note))
	}
	for _, line := range footer {
		b.WriteString(indented("  ", line))
	}
	s.print(b.String())
}

func subject(r results.Result) string {
	if r.Runtime == "" {
		return r.Dir
	}
	what := r.System
	// The tag of one role's image is not the version of a whole system.
	if len(r.Servers) > 0 && r.Servers[0].Source != history.RoleSource && r.Servers[0].Version != runlog.UnknownVersion {
		what += " " + r.Servers[0].Version
	}
	if r.Secure {
		what += ", secure,"
	}
	if r.Scenario != "" {
		what = r.Scenario + ": " + what
	}
	return fmt.Sprintf("%s on %s, seed %d, %.0f s", what, r.Runtime, r.Seed, r.Duration.Seconds())
}

func writeFinding(b *strings.Builder, f checkers.Finding) {
	if f.FollowsFrom != "" {
		b.WriteString(indented("  ", "and so "+f.Property+": "+f.Summary))
		return
	}
	b.WriteString(indented("  ", f.Property+": "+f.Summary))
	if f.ID() != f.Signature {
		b.WriteString(indented("    ", "fingerprint: "+f.ID()))
	}
	if f.OperatorError != "" {
		b.WriteString(indented("    ", "This follows an operator error: "+f.OperatorError+"."))
	}
	for _, stop := range f.Stops {
		b.WriteString(indented("    ", "near "+stop.String()))
	}
	var rows [][]string
	for _, op := range f.Witness {
		span := fmt.Sprintf("%.3f s", op.Call.Seconds())
		if end := fmt.Sprintf("%.3f s", op.Return.Seconds()); end != span {
			span += " to " + end
		}
		if op.Outcome == history.Unknown {
			span = fmt.Sprintf("%.3f s, outcome unknown", op.Call.Seconds())
		}
		if op.Call == 0 && op.Return == 0 {
			span = "" // the file has no times, and the label gives the place
		}
		if op.During != "" {
			span += ", during: " + op.During
		}
		rows = append(rows, []string{strings.TrimSpace(fmt.Sprintf("p%d %s", op.Process, op.Node)), op.Key, op.Label(), span})
	}
	if t := f.Table; t != nil {
		rows = append(rows, append([]string{t.Layer + " view of"}, t.Members...), append([]string{"expected"}, t.Expected...))
		for _, row := range t.Rows {
			rows = append(rows, append([]string{strings.Join(row.Observers, " ")}, row.Cells...))
		}
	}
	b.WriteString(table("    ", rows))
	for _, d := range f.Cycle {
		b.WriteString(indented("    ", d.Text+"."))
	}
}

// table aligns rows in columns.
func table(indent string, rows [][]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Printable(cell)
		}
		fmt.Fprintln(w, indent+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	_ = w.Flush() // into memory
	return b.String()
}

// exercised says how much a verdict rests on.
func exercised(r results.Result) string {
	text := fmt.Sprintf("operations: %d ok, %d failed, %d unknown", r.Ops.OK, r.Ops.Fail, r.Ops.Unknown)
	var faults []string
	for _, f := range r.Faults {
		count := fmt.Sprintf("%d %s", f.Applied, f.Verb)
		if missed := f.Skipped + f.Failed; missed > 0 {
			count += fmt.Sprintf(" (%d not applied)", missed)
		}
		faults = append(faults, count)
	}
	if len(faults) > 0 {
		text += "\nfaults: " + strings.Join(faults, ", ")
	}
	return text
}
