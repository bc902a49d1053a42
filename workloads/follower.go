package workloads

import (
	"context"
	"math/rand/v2"
)

// A habit is how a client treats its watch.
type habit int

const (
	// steady keeps a watch for as long as it lives, as a cache does.
	steady habit = iota
	// restless keeps starting anew.
	restless
	// slow is steady, and now and then stops reading.
	slow
)

// habits are given to the clients in turn.
var habits = []habit{steady, restless, slow, restless, steady, restless}

const (
	// A slow client stops reading for the first turnsUnread of every turnsPerPause turns.
	turnsUnread, turnsPerPause = 40, 160
	// crowd is how many more watches share a slow client's stream. With them, a
	// hundred edits fill the buffers between the store and the client.
	crowd = 24
)

// follower keeps one client's watch open.
type follower struct {
	*traffic
	rng     *rand.Rand
	habit   habit
	watcher *Watcher
	// from is where the next watch starts.
	from int64
	// slowTurns counts a slow client's turns with a watch open.
	slowTurns int
	// rewindsSeen is the count of traffic.rewinds to which from and watcher belong.
	rewindsSeen int64
}

func (f *follower) tend(ctx context.Context, s *Session) {
	f.noticeRewind(ctx)
	w := f.watcher
	if w == nil {
		f.watcher, _ = s.Watch(ctx, f.prefix, f.from)
		if f.watcher != nil && f.habit == slow {
			f.watcher.crowd(crowd)
		}
		return
	}
	if f.habit == slow {
		w.setReading(f.slowTurns%turnsPerPause >= turnsUnread)
		f.slowTurns++
	}
	if f.asksProgress && f.rng.IntN(8) == 0 {
		w.requestProgress()
	}
	// Logging a few turns' edits at once keeps the history small.
	if f.rng.IntN(4) > 0 {
		return
	}
	last := w.Flush(ctx)
	switch {
	case last.Compacted:
		f.from = last.Revision
	case w.over:
		f.from = w.next
	case f.habit == restless && f.rng.IntN(3) == 0:
		w.Close(ctx)
		latest := f.latest.Load()
		f.from = []int64{0, w.next, latest + 2, latest + 1 + f.rng.Int64N(recent), f.past(f.rng), f.past(f.rng)}[f.rng.IntN(6)]
	default:
		return
	}
	f.watcher = nil
}

// noticeRewind starts over if the store has gone back, since the client's revision then means nothing.
func (f *follower) noticeRewind(ctx context.Context) {
	rewinds := f.rewinds.Load()
	if rewinds == f.rewindsSeen {
		return
	}
	if f.watcher != nil {
		f.watcher.Close(ctx)
	}
	f.watcher, f.from, f.rewindsSeen = nil, 0, rewinds
}

// catchUp waits for the client's watch to deliver the last put, so that one
// which has fallen silent does not go unnoticed.
func (f *follower) catchUp(ctx context.Context) {
	f.noticeRewind(ctx)
	w := f.watcher
	if w == nil {
		return
	}
	w.setReading(true)
	w.Flush(ctx)
	if written := f.written.Load(); !w.over && w.next <= written {
		w.await(ctx, written)
	}
}
