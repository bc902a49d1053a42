package history

import "time"

// Rewind is on the step from which the store may have gone back in time, because it is forced
// into a new cluster or restored from a backup. It says how far back the procedure admits.
type Rewind struct {
	_ struct{}
	// Kept is the time before which every acknowledged write must survive.
	Kept time.Duration `json:"kept"`
	// Undone, if not 0, is the time after which no write may survive: the end of the backup.
	Undone time.Duration `json:"undone,omitempty"`
}

// Resumed is on the step that ends the latest [Rewind].
type Resumed struct {
	_ struct{}
	// At is the time from which every request met the recovered store.
	At time.Duration `json:"at"`
	// Marks tell how far back the store really went. The first is the one on the line of Kept.
	Marks []Mark `json:"marks,omitempty"`
}

// Mark is a key that the harness wrote before a recovery, and looked for after it.
type Mark struct {
	_     struct{}
	Key   string        `json:"key"`
	Sent  time.Duration `json:"sent"`
	Acked time.Duration `json:"acked"`
	Found bool          `json:"found,omitempty"`
}
