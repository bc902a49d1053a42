package campaign

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/ownfile"
	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results"
)

const (
	junitFile    = "junit.xml"
	markdownFile = "summary.md"
	indexFile    = "index.html"
)

// outputKinds tell a campaign's files from a user's. A file that describes a campaign may be
// JSON too, and has no verdict.
var outputKinds = map[string]ownfile.Kind{
	journalFile:  {What: "the journal of a campaign", Mark: regexp.MustCompile(`^\{"format":`)},
	summaryFile:  {What: "the summary of a campaign", Mark: regexp.MustCompile(`(?s)^\{\s*"format":.*"verdict":.*"reasons":`)},
	junitFile:    {What: "the summary of a campaign", Mark: regexp.MustCompile(`<testsuites name="sunder"[^>]*>\s*<testsuite name="campaign `)},
	markdownFile: {What: "the summary of a campaign", Mark: regexp.MustCompile(`^\s*## sunder campaign `)},
	indexFile:    ownfile.Page,

	searchlog.File: {What: "the log of a guided campaign", Mark: regexp.MustCompile(`^\{"format":\d+,"searches":`)},
}

// mayWriteIn refuses a folder in which a campaign would replace a file that no campaign wrote.
func mayWriteIn(dir string, guided bool) error {
	for _, name := range slices.Sorted(maps.Keys(outputKinds)) {
		if name == searchlog.File && !guided {
			continue
		}
		if err := outputKinds[name].MayReplace(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("%w: choose another --out", err)
		}
	}
	return nil
}

// IndexPath is the path of the HTML page that lists the campaign's runs.
func (s *Summary) IndexPath() string { return filepath.Join(s.Dir, indexFile) }

// write saves the summary as JSON, JUnit XML, Markdown and an HTML index.
func (s *Session) write(sum *Summary) error {
	// Hours may have passed since the folder was opened.
	if err := mayWriteIn(s.Dir, s.Guided); err != nil {
		return err
	}
	data, err := json.MarshalIndent(sum, "", "  ")
	var junit bytes.Buffer
	var folders []results.Folder
	for _, r := range s.folders() {
		folders = append(folders, results.Folder{Dir: filepath.Join(s.Dir, r.Run)})
	}
	return errors.Join(err, s.writeSearches(sum), results.WriteChecks(&junit, sum.Title(), sum.Spent, sum.checks()),
		atomicfile.Write(filepath.Join(s.Dir, summaryFile), append(data, '\n')),
		atomicfile.Write(filepath.Join(s.Dir, junitFile), junit.Bytes()),
		atomicfile.Write(filepath.Join(s.Dir, markdownFile), []byte(sum.Markdown())),
		results.WriteIndex(sum.IndexPath(), folders))
}

// Title names the campaign and the shard.
func (s *Summary) Title() string {
	if s.Shard.Count > 1 {
		return fmt.Sprintf("campaign %s, shard %d/%d", s.Name, s.Shard.Index, s.Shard.Count)
	}
	return "campaign " + s.Name
}

// Headline says how much was run.
func (s *Summary) Headline() string {
	made := text.Plural(s.Runs.Total(), "run")
	if s.Tries > 0 {
		made += " and " + text.Tries(s.Tries)
	}
	return fmt.Sprintf("%s in %v, seed %d", made, s.Spent.Round(time.Second), s.Seed)
}

// Seen says how often and how soon the signature showed.
func (g *Group) Seen() string {
	text := fmt.Sprintf("in %s, first after %v", text.Plural(len(g.Dirs), "run"), g.After.Round(time.Second))
	if g.Replayed.Runs > 0 {
		text += fmt.Sprintf(", and in %v replays", g.Replayed)
	}
	return text
}

// Table has a line of headings, and then a line for each cell.
func (s *Summary) Table() [][]string {
	rows := [][]string{{"runs of", "pass", "violation", "inconclusive", "error", "outcome"}}
	for _, row := range s.Cells {
		outcome := slices.Clone(row.Reasons)
		if row.Expected != nil {
			outcome = append(outcome, fmt.Sprintf("showed its finding in %v", row.Expected))
		}
		t := row.Runs
		rows = append(rows, []string{
			row.Name, fmt.Sprint(t.Pass), fmt.Sprint(t.Violation), fmt.Sprint(t.Inconclusive), fmt.Sprint(t.Error),
			strings.Join(orElse(outcome, "nothing new"), "; "),
		})
	}
	return rows
}

// checks lists the JUnit test cases. They all pass exactly when the campaign does.
func (s *Summary) checks() []results.Check {
	var checks []results.Check
	for _, row := range s.Cells {
		checks = append(checks, results.Check{Name: row.Name, Verdict: row.Verdict, Lines: row.Reasons})
	}
	for _, g := range s.Findings {
		check := results.Check{Name: g.ID(), Verdict: checkers.Violation, Lines: slices.Concat([]string{g.Summary, g.Seen()}, g.Details(), g.Dirs)}
		if g.Standing != Fresh {
			check.Name, check.Excused = fmt.Sprintf("%s (%s)", g.ID(), g.Standing), true
			check.Lines[0] = strings.TrimPrefix(g.Reason+": "+g.Summary, ": ")
		}
		checks = append(checks, check)
	}
	if len(s.Reasons) > 0 {
		checks = append(checks, results.Check{Name: "campaign", Verdict: checkers.Inconclusive, Lines: s.Reasons})
	}
	return checks
}

// Markdown is the summary for a CI job's page.
func (s *Summary) Markdown() string {
	var doc results.Markdown
	doc.Heading(2, fmt.Sprintf("sunder %s: %s", s.Title(), s.Verdict))
	for _, line := range slices.Concat([]string{s.Headline()}, s.Reasons, s.Notes) {
		doc.Paragraph(line)
	}
	excused := [][]string{{"signature", "standing", "seen", "reason"}}
	for _, g := range s.Findings {
		if g.Standing != Fresh {
			excused = append(excused, []string{g.ID(), string(g.Standing), g.Seen(), g.Reason})
			continue
		}
		doc.Heading(3, "New: "+g.ID())
		doc.Paragraph(g.Summary)
		doc.Paragraph(strings.TrimSuffix("Seen "+g.Seen()+"; "+g.Reason, "; ") + ".")
		for _, line := range g.Details() {
			doc.Paragraph(line)
		}
		doc.Evidence(results.Folder{Dir: g.Dirs[0]}, g.ID())
	}
	if len(excused) > 1 {
		doc.Heading(3, "Not new")
		doc.Table(excused)
	}
	doc.Heading(3, "Runs")
	doc.Table(s.Table())
	return doc.String()
}
