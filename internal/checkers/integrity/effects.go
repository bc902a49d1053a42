package integrity

import "github.com/sunder-harness/sunder/history"

// FaultEffects are the effects that a verb may have. Checkers go by a step's
// effect, so one that they do not know would hide the step from them.
var FaultEffects = []history.Effect{
	history.NodeDown, history.NodeFrozen, history.NodeSlowed, history.NodeLeaving, history.NodeBusy, history.NodeDisturbed,
	history.LinksCut, history.LinksSlowed, history.NamesWrong, history.ClockWrong, history.DiskFull, history.DiskSlowed, history.DiskFailing, history.DataDamaged,
	history.NodeStalled,
}

// otherEffects are those of a step that breaks nothing, and of the harness's own steps.
var otherEffects = []history.Effect{"", history.PointArmed, history.FinalJoin, history.ChangeResumed}
