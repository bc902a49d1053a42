package wire

import (
	"errors"
	"time"
)

// Operations on what a node's data directory would hold after a loss of power.
const (
	// TrackDisk takes the time after which unsynced data is written back. The others need it first.
	TrackDisk      Op[time.Duration, None] = "track-disk"
	CutPower       Op[PowerCut, Loss]      = "cut-power"
	BeginSyncFault Op[SyncFault, None]     = "begin-sync-fault"
	// CountSyncs and EndSyncFault take a fault's ID.
	CountSyncs   Op[int, int]  = "count-syncs"
	EndSyncFault Op[int, None] = "end-sync-fault"
)

// ErrUntracked means that the agent may have missed a sync, and so must not drop anything.
var ErrUntracked = errors.New("what was synced is not known")

// PowerCut says what becomes of the data that was not synced.
type PowerCut struct {
	// Torn lets some of it survive, page by page, as Seed decides. Otherwise all is lost.
	Torn bool
	Seed uint64
	// StrictNames makes a directory's entries durable only by a sync of that directory, which is all
	// that POSIX promises. Otherwise any sync does, as on ext4.
	StrictNames bool
}

// Loss is what a PowerCut took. Paths are relative to the data directory.
type Loss struct {
	// Pages counts the unsynced pages of 4 KiB that were lost, and KeptPages those that survived.
	Pages, KeptPages int
	// Files have lost pages or length.
	Files []string
	// Names are the entries whose creation, removal or renaming was undone.
	Names []string
}

// SyncFault makes the syncs of the data directory's files late, or fail.
type SyncFault struct {
	ID    int
	Delay time.Duration
	// Hang holds each sync until the fault ends.
	Hang bool
	// Fail answers each sync with EIO, and makes nothing durable.
	Fail bool
}
