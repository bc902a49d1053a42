package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/scenarios"
)

func TestMeasuredRowsReplaceOldOnesAndOthersStay(t *testing.T) {
	rows, err := rowsOf([]*campaign.Row{
		{Name: "etcd-restore v3.7.4", Runs: campaign.Tally{Pass: 4, Inconclusive: 1}},
		{Name: "etcd-learner-update v3.5.0", Runs: campaign.Tally{Violation: 4, Error: 1}, Expected: &replay.Rate{Shown: 3, Runs: 4}},
		{Name: "etcd-learner-update-control v3.7.4", Runs: campaign.Tally{Pass: 2, Violation: 1}},
	})
	expect.NoError(t, err)
	got, err := withRows("Before.\n\n"+heading+"| `fleet-x` | kept |\n| `etcd-restore` | old |\n\nAfter.\n", rows)
	expect.NoError(t, err)
	want := "Before.\n\n" + heading +
		"| `etcd-learner-update` | etcd-io/etcd#21694 | v3.5.0 | `roster` | 3 of 5 | v3.7.4 | 2 of 3 |\n" +
		"| `etcd-restore` |  | v3.7.4 | a pass | 4 of 5 |  |  |\n" +
		"| `fleet-x` | kept |\n\nAfter.\n"
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEveryBuiltInScenarioHasARow(t *testing.T) {
	page, err := os.ReadFile("../../../docs/track-record.md")
	expect.NoError(t, err)
	files, err := fs.Glob(scenarios.Files(), "*.yaml")
	expect.NoError(t, err)
	for _, file := range files {
		if name := strings.TrimSuffix(file, ".yaml"); !strings.Contains(string(page), "\n| `"+name+"` |") {
			t.Errorf("the track record has no row for %s", name)
		}
	}
}
