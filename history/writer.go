package history

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// flushEvery bounds how many operations a killed controller can lose.
const flushEvery = 100 * time.Millisecond

// Writer appends events to a log. It is safe for concurrent use, and keeps no
// event in memory.
type Writer struct {
	start time.Time

	mu      sync.Mutex
	buf     *bufio.Writer
	enc     *json.Encoder
	next    int
	flushed time.Duration
	ended   bool
	err     error
	observe func(Event)
}

// NewWriter writes the header and starts the run's clock. If observe is not
// nil it is handed every event in order; it must be quick and must not append.
func NewWriter(w io.Writer, h Header, observe func(Event)) (*Writer, error) {
	buf := bufio.NewWriterSize(w, 64<<10)
	log := &Writer{start: time.Now(), buf: buf, enc: json.NewEncoder(buf), observe: observe}
	log.enc.SetEscapeHTML(false)
	h.Format, h.Started = Format, log.start.UTC()
	if err := errors.Join(log.enc.Encode(h), buf.Flush()); err != nil {
		return nil, fmt.Errorf("write the history: %w", err)
	}
	return log, nil
}

// Now reads the run's clock.
func (w *Writer) Now() time.Duration { return time.Since(w.start) }

// Append stamps the event and writes it. Events after an End are dropped. The
// first failure to write is kept for Err.
func (w *Writer) Append(e Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return
	}
	// Stamped under the lock, so that order in the file is order in time.
	e.Index, e.Time = w.next, w.Now()
	w.next++
	w.ended = e.End != nil
	if w.err == nil {
		w.err = w.enc.Encode(&e)
	}
	if w.err == nil && (e.Op == nil || e.Time-w.flushed > flushEvery) {
		w.flushed, w.err = e.Time, w.buf.Flush()
	}
	if w.observe != nil {
		w.observe(e)
	}
}

// Err returns the first failure to write.
func (w *Writer) Err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return fmt.Errorf("write the history: %w", w.err)
	}
	return nil
}
