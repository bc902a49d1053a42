package mustsucceed

import (
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func TestOnlyARefusalOnACalmMachineIsAFinding(t *testing.T) {
	for name, tc := range map[string]struct {
		lastTry, outcome history.Outcome
		stall            time.Duration
		want             checkers.Status
	}{
		"done after a refusal":    {history.Fail, history.OK, 0, checkers.Held},
		"refused":                 {history.Fail, history.Fail, time.Second, checkers.Broken},
		"refused after a timeout": {history.Fail, history.Unknown, 0, checkers.Broken},
		"never answered":          {history.Unknown, history.Unknown, 0, checkers.Undecided},
		"skipped":                 {history.OK, history.Skipped, 0, checkers.Undecided},
		"refused in a long stall": {history.Fail, history.Fail, 4 * time.Second, checkers.Undecided},
	} {
		report := Check(t.Context(), &history.History{Events: []history.Event{
			{Step: &history.Step{ID: 1, MustSucceed: true, Outcome: history.Begin}},
			{Time: 8 * time.Second, Stall: &history.Stall{Length: tc.stall}},
			{Time: 9 * time.Second, Step: &history.Step{ID: 2, Parent: 1, Outcome: tc.lastTry}},
			{Time: 10 * time.Second, Step: &history.Step{ID: 1, MustSucceed: true, Outcome: tc.outcome}},
		}})
		if report.Properties[0].Status != tc.want || (len(report.Findings) > 0) != (tc.want == checkers.Broken) {
			t.Errorf("%s: got %+v, want %s", name, report, tc.want)
		}
	}
}
