package members

import (
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
)

// The small steps that tasks log.
var (
	announcePart  = steps.Part{Name: "announce"}
	startPart     = steps.Part{Name: "start"}
	awaitPart     = steps.Part{Name: "await"}
	promotePart   = steps.Part{Name: "promote"}
	readdressPart = steps.Part{Name: "readdress"}
	stopPart      = steps.Part{Name: "stop", Effect: history.NodeDown}
	killPart      = steps.Part{Name: "kill", Effect: history.NodeDown}
	leavePart     = steps.Part{Name: "leave", Effect: history.NodeLeaving}
	removePart    = steps.Part{Name: "remove"}
	wipePart      = steps.Part{Name: "wipe", Effect: history.DataDamaged}
	copyPart      = steps.Part{Name: "copy"}
	movePart      = steps.Part{Name: "move"}
	flushPart     = steps.Part{Name: "flush", Effect: history.NodeLeaving}
	preparePart   = steps.Part{Name: "prepare"}
	noticePart    = steps.Part{Name: "notice"}
	doubtPart     = steps.Part{Name: "doubt"}
	mendPart      = steps.Part{Name: "mend"}
)

// Parts is the [plan.Kind.Parts] of a verb that carries out tasks.
var Parts = steps.PartNames(
	announcePart, startPart, awaitPart, promotePart, readdressPart, stopPart, killPart, leavePart,
	removePart, wipePart, copyPart, movePart, flushPart, preparePart, noticePart, doubtPart, mendPart,
)
