package disk

import (
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/ability"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// tracking is what the faults on syncs need. The system is asked first, since that takes no survey.
var tracking = []plan.Ability{ability.PlainIO, plan.Ability(cluster.Tracking)}

// needTracking has every node's syncs intercepted, from the start of the run.
func needTracking(s *plan.Scope, writeBack time.Duration) error {
	s.TrackDisks(writeBack)
	return s.Need(tracking...)
}
