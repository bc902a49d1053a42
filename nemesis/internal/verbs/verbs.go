// Package verbs lists the built-in verbs. Each is a file in one of the packages below,
// with its arguments, their check, a generator, the effect, its probe and its undoing.
package verbs

import (
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/clock"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/disk"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/flow"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/membership"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/network"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/point"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/process"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/recovery"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/requests"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// All lists the verbs. The plan that a seed generates depends on this order, so add a new verb at the end.
func All() []plan.Kind {
	return []plan.Kind{
		network.Delay, network.Loss, network.Duplicate, network.Reorder, network.Throttle, network.Flap, network.Hold,
		clock.Jump, clock.Strobe,
		process.Starve, process.Stutter,
		disk.Truncate, disk.FlipBits, disk.RollBack, disk.Full,
		requests.Put, requests.Delete, requests.Get, requests.Txn, requests.Compact, requests.Defragment,
		requests.Watch, requests.CatchUp, requests.WriteKeys,
		network.Partition, process.Kill, process.Stop, process.Pause,
		membership.Restart, membership.Start, membership.RollingRestart,
		membership.Join, membership.Promote, membership.UpdateAddress,
		membership.Leave, membership.Decommission, membership.Remove, membership.Lose, membership.Replace, membership.BringBack,
		membership.Drain, membership.MoveLeader, membership.Renew, membership.Clone, disk.Wipe,
		membership.Upgrade, membership.Downgrade,
		flow.Pick, flow.Wait, flow.Heal,
		disk.PowerLoss, disk.Slow, disk.Error,
		point.CrashAt, point.StallAt,
		network.DNS, process.Exec,
		recovery.LoseMajority, recovery.Recover, recovery.Backup, recovery.Restore,
	}
}
