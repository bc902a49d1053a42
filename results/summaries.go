package results

import (
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

// Check is a JUnit case about many runs at once.
//
// Deprecated: It is exported for sunder's own packages.
type Check struct {
	Name    string
	Verdict checkers.Verdict
	// Excused shows the case as skipped, whatever its verdict.
	Excused bool
	// Lines explain the verdict. The first is the message.
	Lines []string
}

// WriteChecks writes JUnit with one suite.
//
// Deprecated: It is exported for sunder's own packages.
func WriteChecks(w io.Writer, name string, took time.Duration, checks []Check) error {
	suite := junitSuite{Name: text.Printable(name), Time: fmt.Sprintf("%.3f", took.Seconds())}
	for _, check := range checks {
		c := junitCase{Name: text.Printable(check.Name), Class: "sunder." + suite.Name}
		problem := &junitProblem{}
		for i, line := range check.Lines {
			problem.Body += text.Printable(line) + "\n"
			if i == 0 {
				problem.Message = text.Printable(line)
			}
		}
		switch {
		case check.Excused:
			c.Skipped = problem
		case check.Verdict == checkers.Violation:
			c.Failure = problem
		case check.Verdict != checkers.Pass:
			c.Error = problem
		}
		suite.add(c)
		suite.Cases = append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(junitSuites{Name: "sunder", junitCounts: suite.junitCounts, Suites: []junitSuite{suite}}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

// Markdown builds a page out of text that it escapes.
//
// Deprecated: It is exported for sunder's own packages.
type Markdown struct{ b strings.Builder }

// Heading adds a heading, of level 1 for the largest.
func (m *Markdown) Heading(level int, text string) {
	fmt.Fprintf(&m.b, "\n%s %s\n", strings.Repeat("#", level), markdown(text))
}

// Paragraph adds a paragraph.
func (m *Markdown) Paragraph(text string) { fmt.Fprintf(&m.b, "\n%s\n", markdown(text)) }

// Table adds a table whose first row holds the headings.
func (m *Markdown) Table(rows [][]string) { markdownTable(&m.b, rows) }

// Evidence adds what a run has to show for a signature, and what to type next.
// A run that cannot be read adds nothing.
func (m *Markdown) Evidence(run Folder, signature string) {
	r, _ := run.Result()
	if i := slices.IndexFunc(r.Findings, func(f checkers.Finding) bool { return f.Is(signature) }); i >= 0 {
		markdownEvidence(&m.b, r.Findings[i])
		markdownCommands(&m.b, run.commands())
	}
}

func (m *Markdown) String() string { return strings.TrimPrefix(m.b.String(), "\n") }
