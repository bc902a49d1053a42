package history

// Effect is what a step does to the cluster. Checkers go by it and never by the
// verb, so a new verb is judged rightly without a change to any of them.
type Effect string

// The effects of faults. They apply to the step's Links, or else to its Nodes,
// and there to its Process alone if it names one.
const (
	// NodeDown means that the processes were ended.
	NodeDown Effect = "node-down"
	// NodeFrozen means that the processes exist and do not run.
	NodeFrozen Effect = "node-frozen"
	// NodeSlowed means that the processes run only part of the time.
	NodeSlowed Effect = "node-slowed"
	// NodeStalled means that one thread is held until the step ends, while the others run.
	NodeStalled Effect = "node-stalled"
	// PointArmed means that a breakpoint waits to be reached, which harms nothing. A hold is
	// then a part of the step, and a kill is an Exit that names the step.
	PointArmed Effect = "point-armed"
	// NodeLeaving means that the node was asked to take no more requests, until its next boot.
	NodeLeaving Effect = "node-leaving"
	// NodeBusy means that the node does maintenance, and may hold requests up until the step ends.
	NodeBusy Effect = "node-busy"
	// LinksCut means that no packet passes.
	LinksCut Effect = "links-cut"
	// LinksSlowed means that packets are late, or that only some pass.
	LinksSlowed Effect = "links-slowed"
	// NamesWrong means that DNS queries get a wrong answer, or none.
	NamesWrong Effect = "names-wrong"
	// ClockWrong means that the wall clock tells a wrong time.
	ClockWrong Effect = "clock-wrong"
	// DiskFull means that the data directory has no room.
	DiskFull Effect = "disk-full"
	// DiskSlowed means that syncs are late, or hang.
	DiskSlowed Effect = "disk-slowed"
	// DiskFailing means that syncs fail.
	DiskFailing Effect = "disk-failing"
	// DataDamaged means that data which the node had stored is lost or changed.
	DataDamaged Effect = "data-damaged"
	// NodeDisturbed is any other harm. While it lasts, no outage is held against the system.
	NodeDisturbed Effect = "node-disturbed"
)

// The effects of the harness's own steps.
const (
	// FinalJoin adds a fresh node in PhaseFinal. It ends OK once that node serves
	// a request, and Fail if it has not by the deadline.
	FinalJoin Effect = "final-join"
	// ChangeResumed takes up a change of members which the cluster had refused.
	ChangeResumed Effect = "change-resumed"
)

// Does returns the step's effect. It is empty for a step that only asks, waits,
// heals, or leaves the work to its parts.
func (s *Step) Does() Effect {
	if s.Effect != "" {
		return s.Effect
	}
	return releasedEffects[s.Verb]
}

// releasedEffects is for histories from before steps recorded their effects, so no verb is ever added.
var releasedEffects = map[string]Effect{
	"kill": NodeDown, "stop": NodeDown, "pause": NodeFrozen, "starve": NodeSlowed, "stutter": NodeSlowed,
	"flush": NodeLeaving, "leave": NodeLeaving, "defragment": NodeBusy,
	"partition": LinksCut, "delay": LinksSlowed, "loss": LinksSlowed, "duplicate": LinksSlowed, "reorder": LinksSlowed,
	"throttle": LinksSlowed, "flap": LinksSlowed, "hold": LinksSlowed,
	"clock-jump": ClockWrong, "clock-strobe": ClockWrong, "disk-full": DiskFull,
	"truncate": DataDamaged, "flip-bits": DataDamaged, "roll-back": DataDamaged, "wipe": DataDamaged,
	VerbCanJoin: FinalJoin, VerbResume: ChangeResumed,
}
