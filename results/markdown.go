package results

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// These keep a summary well under the 1 MiB that a GitHub job page takes.
const (
	markdownRuns = 200
	markdownCell = 500
)

var (
	// A colon, a dot and the like are escaped where they would make a link, a
	// mention or an emoji.
	markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~!#$@]|:[^ ]|(?i:www\\.)")
	backticks      = regexp.MustCompile("`+")
)

// WriteMarkdown writes a summary of one or many runs, such as a CI job's page
// shows: each signature once, with its evidence and commands, then the runs.
func WriteMarkdown(w io.Writer, runs ...Result) error {
	var (
		b          strings.Builder
		verdicts   []checkers.Verdict
		signatures []string
		showing    = map[string][]Result{}
	)
	for _, r := range runs {
		verdicts = append(verdicts, r.Verdict)
		for i, f := range r.Findings {
			if f.FollowsFrom != "" || slices.ContainsFunc(r.Findings[:i], func(g checkers.Finding) bool { return g.ID() == f.ID() }) {
				continue
			}
			if showing[f.ID()] == nil {
				signatures = append(signatures, f.ID())
			}
			shown := r
			shown.Findings = r.Findings[i:]
			showing[f.ID()] = append(showing[f.ID()], shown)
		}
	}
	fmt.Fprintf(&b, "## sunder: %s\n\n%s\n", checkers.Worst(verdicts...), page.Tally(verdicts))
	for _, s := range signatures[:min(len(signatures), markdownRuns)] {
		first := showing[s][0]
		fmt.Fprintf(&b, "\n### %s\n\nIn %d of %s: %s\n", markdown(s), len(showing[s]), text.Plural(len(runs), "run"), markdown(first.headline()))
		markdownEvidence(&b, first.Findings[0])
		markdownCommands(&b, Folder{Dir: first.Dir}.commands())
	}

	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b Result) int { return page.Urgency(b.Verdict) - page.Urgency(a.Verdict) })
	rows := [][]string{{"Verdict", "Run", "Operations ok / fail / unknown", "What happened"}}
	for _, r := range runs[:min(len(runs), markdownRuns)] {
		ops := text.Count(r.Ops.OK) + " / " + text.Count(r.Ops.Fail) + " / " + text.Count(r.Ops.Unknown)
		rows = append(rows, []string{string(checkers.Worst(r.Verdict)), Folder{Dir: r.Dir}.Run(), ops, r.headline()})
	}
	b.WriteString("\n### Runs\n")
	markdownTable(&b, rows)
	if len(runs) > markdownRuns {
		fmt.Fprintf(&b, "\nLeft out: %s, none worse than those above.\n", text.Plural(len(runs)-markdownRuns, "run"))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownEvidence(b *strings.Builder, f checkers.Finding) {
	if len(f.Stops) > 0 {
		rows := [][]string{{"Nearest stop", "Point"}}
		for _, stop := range f.Stops {
			rows = append(rows, []string{stop.String(), stop.Point})
		}
		markdownTable(b, rows)
	}
	if t := f.Table; t != nil {
		rows := [][]string{append([]string{t.Layer}, t.Members...), append([]string{"expected"}, t.Expected...)}
		for _, row := range t.Rows {
			rows = append(rows, append([]string{strings.Join(row.Observers, ", ")}, row.Cells...))
		}
		markdownTable(b, rows)
	}
	if len(f.Witness) > 0 {
		rows := [][]string{{"Client", "Operation", "Sent"}}
		for _, op := range f.Witness {
			rows = append(rows, []string{page.Client(op), op.Label(), page.Timing(op)})
		}
		markdownTable(b, rows)
	}
	if len(f.Cycle) > 0 {
		rows := [][]string{{"Dependency", "Reason"}}
		for _, d := range f.Cycle {
			rows = append(rows, []string{d.Kind, d.Text})
		}
		markdownTable(b, rows)
	}
}

func markdownCommands(b *strings.Builder, commands []page.Command) {
	if len(commands) == 0 {
		return
	}
	var lines string
	for _, c := range commands {
		lines += text.Printable(c.Line) + "  # " + strings.ToLower(c.Purpose) + "\n"
	}
	fence := "```"
	for _, run := range backticks.FindAllString(lines, -1) {
		fence = max(fence, run+"`")
	}
	fmt.Fprintf(b, "\n%ssh\n%s%s\n", fence, lines, fence)
}

func markdownTable(b *strings.Builder, rows [][]string) {
	b.WriteString("\n")
	for i, row := range rows {
		for _, cell := range row {
			b.WriteString("| " + markdown(cell) + " ")
		}
		b.WriteString("|\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
}

// markdown escapes text for the middle of a line.
func markdown(s string) string {
	return markdownSyntax.ReplaceAllStringFunc(text.Printable(text.Clip(s, markdownCell)), func(syntax string) string {
		var b strings.Builder
		for _, r := range syntax {
			if strings.ContainsRune("\\`*_[]<>|&~!#$@:.", r) {
				b.WriteByte('\\')
			}
			b.WriteRune(r)
		}
		return b.String()
	})
}
