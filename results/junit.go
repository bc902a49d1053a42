package results

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Time      string      `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr,omitempty"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name  string `xml:"name,attr"`
	Class string `xml:"classname,attr"`
	// Time is 0, since the cases share their suite's time. Some readers take a missing one as NaN.
	Time    int           `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Body    string `xml:",chardata"`
}

// writeJUnit writes one suite for each run, with a case for each property and
// one named "run", which is in error when the run is inconclusive or the
// harness failed. So a suite is green exactly when its verdict is pass.
func writeJUnit(w io.Writer, runs ...Result) error {
	doc := junitSuites{Name: "sunder"}
	for _, r := range runs {
		suite := junitSuite{Name: text.Printable(r.Run), Time: fmt.Sprintf("%.3f", r.Duration.Seconds()), Cases: junitCases(r)}
		if suite.Name == "" {
			suite.Name = text.Printable(r.name())
		}
		if !r.Started.IsZero() {
			suite.Timestamp = r.Started.UTC().Format("2006-01-02T15:04:05")
		}
		for _, c := range suite.Cases {
			suite.add(c)
			doc.add(c)
		}
		doc.Suites = append(doc.Suites, suite)
	}
	data, err := xml.MarshalIndent(doc, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func junitCases(r Result) []junitCase {
	class := "sunder." + text.Printable(r.name())
	run := junitCase{Name: "run", Class: class}
	var (
		cases  []junitCase
		failed bool
	)
	for _, p := range r.Properties {
		c := junitCase{Name: text.Printable(p.Name), Class: class, Failure: junitFailure(r, p)}
		if c.Failure == nil && p.Status != checkers.Held {
			c.Skipped = &junitProblem{Message: text.Printable(p.Detail)}
		}
		cases, failed = append(cases, c), failed || c.Failure != nil
	}
	problem := &junitProblem{Message: text.Printable(r.headline()), Type: text.Printable(string(r.Verdict))}
	for _, reason := range r.Reasons {
		problem.Body += text.Block(reason) + "\n"
	}
	switch {
	case r.Verdict == checkers.Violation && !failed:
		run.Failure = problem
	case r.Verdict != checkers.Violation && r.Verdict != checkers.Pass:
		run.Error = problem
	}
	return append(cases, run)
}

func junitFailure(r Result, p checkers.Property) *junitProblem {
	var (
		problem *junitProblem
		body    strings.Builder
	)
	for _, f := range r.Findings {
		if f.Property != p.Name {
			continue
		}
		if problem == nil {
			problem = &junitProblem{Message: text.Printable(f.Summary), Type: text.Printable(f.Signature)}
		}
		fmt.Fprintln(&body, text.Printable(f.Summary))
		for _, stop := range f.Stops {
			fmt.Fprintf(&body, "  near %s\n", text.Printable(stop.String()))
		}
		for _, op := range f.Witness {
			fmt.Fprintf(&body, "  %s  p%d  %s  %s\n", text.Clock(op.Call), op.Process, text.Printable(op.Label()), text.Printable(string(op.Outcome)))
		}
		for _, d := range f.Cycle {
			fmt.Fprintf(&body, "  %s\n", text.Printable(d.Text))
		}
	}
	if problem == nil && p.Status == checkers.Broken {
		problem = &junitProblem{Message: text.Printable(p.Detail)}
	}
	if problem != nil {
		problem.Body = body.String() + "\nSee " + text.Printable(r.Dir) + "\n"
	}
	return problem
}
