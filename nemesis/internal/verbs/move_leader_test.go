package verbs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
)

func TestMoveLeaderGivesUp(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(*fake)
		want   string
		within time.Duration
	}{
		"within the deadline": {func(f *fake) { f.refuses["hand-over"] = true }, "fail: n3 does not lead", fakeDeadline + time.Second},
		"at once on a member whose vote is withheld": {
			func(f *fake) { f.members[2].Role = history.Learner }, "skipped: n3 is not a voter: the other members list it without a vote", fakeDeadline / 4,
		},
	} {
		r := fakeRun{steps: "{wait: 2s}, {move-leader: n3}", beside: func(f *fake) {
			defer f.lock()()
			c.spoil(f)
		}}.run(t)
		ends := r.ended(func(s *history.Step) bool { return s.Plan > 0 && s.Parent == 0 })
		if took := ends[1].Time - ends[0].Time; took > c.within || !strings.Contains(r.told(), c.want) {
			t.Errorf("%s: after %v: %s", name, took, r.told())
		}
	}
}
