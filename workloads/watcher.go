package workloads

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

// Watcher is a client's end of a watch. It takes edits as they come, so that a
// client slows the store down only on purpose, and logs them when asked.
type Watcher struct {
	session *Session
	open    history.Op
	stream  Stream
	cancel  context.CancelFunc
	// next is the revision to resume from, and over is set once the end is logged.
	next int64
	over bool

	mu      sync.Mutex
	batches []batch
	reached int64
	err     error
	// resume is not nil while the stream is left unread, and is closed to read on.
	resume chan struct{}
}

// A batch is edits, and the progress notification that followed them, if one has.
type batch struct {
	edits    []history.Edit
	progress int64
}

// Watch opens a watch on a Store, which lasts until it is closed, or ctx or the
// connection ends. The watcher is nil unless the operation ended OK.
func (s *Session) Watch(ctx context.Context, prefix string, from int64) (*Watcher, history.Op) {
	life, cancel := context.WithCancel(ctx)
	var stream Stream
	open := s.Do(ctx, history.Op{F: history.Watch, Key: prefix, At: from}, func(ctx context.Context, op *history.Op) (err error) {
		defer context.AfterFunc(ctx, cancel)()
		stream, op.Revision, err = s.Conn.(Store).Watch(life, prefix, from)
		return Definite(err)
	})
	if open.Outcome != history.OK {
		cancel()
		return nil, open
	}
	w := &Watcher{session: s, open: open, stream: stream, cancel: cancel, next: from}
	if from == 0 {
		w.next = open.Revision + 1
	}
	go w.take(life)
	return w, open
}

func (w *Watcher) take(life context.Context) {
	defer w.cancel()
	for {
		edits, err := w.stream.Next()
		resume := w.keep(edits, err)
		if err != nil {
			return
		}
		if resume != nil {
			select {
			case <-resume:
			case <-life.Done():
			}
		}
	}
}

// keep notes what Next returned, and returns what to wait for before the next.
func (w *Watcher) keep(edits []history.Edit, err error) (resume <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.batches) == 0 || w.batches[len(w.batches)-1].progress > 0 {
		w.batches = append(w.batches, batch{})
	}
	last := &w.batches[len(w.batches)-1]
	last.edits, w.err = append(last.edits, edits...), err
	if stream, ok := w.stream.(ProgressStream); ok && len(edits) == 0 && err == nil {
		last.progress = stream.Progress()
	}
	for _, e := range edits {
		w.reached = max(w.reached, e.Revision)
	}
	return w.resume
}

// setReading stops or resumes the reading of the stream, so that edits back up in the store.
func (w *Watcher) setReading(reading bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case reading && w.resume != nil:
		close(w.resume)
		w.resume = nil
	case !reading && w.resume == nil:
		w.resume = make(chan struct{})
	}
}

func (w *Watcher) requestProgress() {
	if stream, ok := w.stream.(ProgressStream); ok {
		stream.RequestProgress()
	}
}

func (w *Watcher) crowd(watches int) {
	if stream, ok := w.stream.(SharedStream); ok {
		for range watches {
			stream.AddWatch()
		}
	}
}

// Flush logs what has been delivered, and then the watch's end if it has ended.
// It returns the last operation that it logged, if any.
func (w *Watcher) Flush(ctx context.Context) (last history.Op) {
	w.mu.Lock()
	batches, reached, err := w.batches, w.reached, w.err
	w.batches = nil
	w.mu.Unlock()
	for _, b := range batches {
		if len(b.edits) == 0 && b.progress == 0 {
			continue
		}
		w.next = max(w.next, reached+1, b.progress+1)
		last = w.receive(ctx, 0, func(_ context.Context, op *history.Op) error {
			op.Edits, op.Revision = b.edits, b.progress
			return nil
		})
	}
	if err != nil && !w.over {
		w.over = true
		last = w.receive(ctx, 0, func(_ context.Context, op *history.Op) error { return Definite(answered(op, err)) })
	}
	return last
}

// CatchUp waits for the watch to deliver a revision, and logs what it delivered.
func (w *Watcher) CatchUp(ctx context.Context, revision int64) history.Op {
	defer w.Flush(ctx)
	return w.receive(ctx, revision, func(ctx context.Context, _ *history.Op) error {
		var err error
		_, _ = pause.Until(ctx, w.session.Timeout, func() bool {
			w.mu.Lock()
			defer w.mu.Unlock()
			switch {
			case w.reached >= revision:
				err = nil
			case w.err != nil:
				err = fmt.Errorf("the watch has ended: %w", w.err)
			default:
				err = fmt.Errorf("the watch has not delivered revision %d", revision)
			}
			return err == nil || w.err != nil
		})
		return Definite(err)
	})
}

// await is CatchUp with the session's patience, and reports whether it succeeded.
func (w *Watcher) await(ctx context.Context, revision int64) bool {
	s := w.session
	usual := s.Timeout
	defer func() { s.Timeout = usual }()
	s.Timeout = max(usual, s.Patience)
	return w.CatchUp(ctx, revision).Outcome == history.OK
}

func (w *Watcher) receive(ctx context.Context, upTo int64, send func(context.Context, *history.Op) error) history.Op {
	return w.session.Do(ctx, history.Op{F: history.Receive, Key: w.open.Key, Watch: w.open.ID, At: upTo}, send)
}

// Close logs what has been delivered, and ends the watch.
func (w *Watcher) Close(ctx context.Context) {
	w.Flush(ctx)
	w.over = true
	w.cancel()
}

// ended reports whether the watch has ended. If a compaction ended it, oldest is
// the store's oldest revision.
func (w *Watcher) ended() (oldest int64, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gone := new(CompactedError)
	errors.As(w.err, &gone)
	return gone.Oldest, w.err != nil
}
