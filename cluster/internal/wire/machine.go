package wire

import "time"

// Skew shifts a node's wall clock. The skews on a node add up.
type Skew struct {
	// ID names the fault. A skew replaces the one with its ID, and a zero Offset ends that.
	ID     int
	Offset time.Duration
	// Period, if not 0, makes the offset come and go, for that long each.
	Period time.Duration
	// Process, if set, names the only process whose clock is shifted, with its descendants.
	Process string
}

// MinPeriod is how often the agent looks after skewed clocks.
const MinPeriod = 10 * time.Millisecond

// Cycle freezes a node's processes again and again.
type Cycle struct {
	ID          int
	Frozen, Run time.Duration
	// Process, if set, names the only process that is frozen, with its descendants.
	Process string
}

// Freezes counts the times that a cycle found all its processes stopped, and sums their length.
type Freezes struct {
	Count  int
	Length time.Duration
}

// DataDir is the directory, within a node's own, that a runtime can limit in size.
const DataDir = "data"

// MaxDataSize bounds the memory that filling a disk can take.
const MaxDataSize = 4 << 30

// Damage is harm to the files below a directory. One of Truncate and Flip is set.
type Damage struct {
	Dir string
	// Pattern, if set, must match the end of a file's path, as in "*.wal" or "snap/db".
	Pattern string
	// Truncate is how many bytes to cut off what was written to the newest file.
	Truncate int64
	// Flip is how many bits to invert, in bytes that Seed picks among those that are not zero.
	Flip int
	Seed uint64
}

// Wound is what a Damage did to one file.
type Wound struct {
	// File is relative to the directory.
	File string
	// Offsets holds the file's new length, or the place of each changed byte.
	Offsets []int64
}
