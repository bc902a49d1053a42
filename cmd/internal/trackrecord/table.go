package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/scenarios"
)

const (
	heading = "| Scenario | Upstream report | Version | Shows | Rate | Control | Controls that pass |\n|---|---|---|---|---|---|---|\n"
	// controlSuffix ends the name that a campaign gives to a scenario's control.
	controlSuffix = "-control"
)

// reported finds the upstream report in a scenario's comment.
var reported = regexp.MustCompile(`Reported as\s+([\w-]+/[\w-]+#\d+)`)

// rowsOf returns a line of the table for each scenario, by its name.
func rowsOf(cells []*campaign.Row) (map[string]string, error) {
	rows := map[string]string{}
	for _, cell := range cells {
		name, version, _ := strings.Cut(cell.Name, " ")
		if strings.HasSuffix(name, controlSuffix) {
			continue
		}
		sc, err := builtIn(name)
		if err != nil {
			return nil, err
		}
		var report, control, passes string
		if found := reported.FindStringSubmatch(sc.Comment); found != nil {
			report = found[1]
		}
		// An inconclusive run counts against the rate.
		shows, shown := "a pass", cell.Runs.Pass
		if cell.Expected != nil {
			shows, shown = quoted(sc.Expect), cell.Expected.Shown
		}
		if i := slices.IndexFunc(cells, func(c *campaign.Row) bool { return strings.HasPrefix(c.Name, name+controlSuffix+" ") }); i >= 0 {
			control, passes = describe(sc.Control), rate(cells[i].Runs.Pass, cells[i])
		}
		rows[name] = "| " + strings.Join([]string{"`" + name + "`", report, version, shows, rate(shown, cell), control, passes}, " | ") + " |"
	}
	return rows, nil
}

func builtIn(name string) (*plan.Scenario, error) {
	file, err := scenarios.Files().Open(name + ".yaml")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return plan.Parse(name, file, nemesis.Kinds())
}

func rate(count int, cell *campaign.Row) string { return fmt.Sprint(count, " of ", cell.Runs.Total()) }

func quoted(words []plan.Word) string {
	var all []string
	for _, word := range words {
		all = append(all, "`"+string(word)+"`")
	}
	return strings.Join(all, ", ")
}

// describe names the chief thing that a control changes.
func describe(c *plan.Control) string {
	if c.Version != "" {
		return "v" + strings.TrimPrefix(c.Version, "v")
	}
	var settings []plan.Word
	for _, key := range slices.Sorted(maps.Keys(c.Set)) {
		settings = append(settings, plan.Word(key+"="+c.Set[key]))
	}
	if len(settings) > 0 {
		return quoted(settings)
	}
	return "other steps"
}

// withRows lays rows over those of the page's table, and sorts it.
func withRows(page string, rows map[string]string) (string, error) {
	before, rest, found := strings.Cut(page, heading)
	if !found {
		return "", fmt.Errorf("the page has no table that begins with %q", heading)
	}
	table, after, _ := strings.Cut(rest, "\n\n")
	all := map[string]string{}
	for line := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		name, _, _ := strings.Cut(strings.TrimPrefix(line, "| `"), "`")
		all[name] = line
	}
	maps.Copy(all, rows)
	return before + heading + strings.Join(slices.Sorted(maps.Values(all)), "\n") + "\n\n" + after, nil
}
