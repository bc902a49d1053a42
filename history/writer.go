package history

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"time"
)

// flushEvery bounds how many operations a killed controller can lose.
const flushEvery = 100 * time.Millisecond

// Writer appends events to a log. It is safe for concurrent use, and keeps no
// event in memory.
type Writer struct {
	start  time.Time
	redact func(string) string

	mu      sync.Mutex
	buf     *bufio.Writer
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
	log := &Writer{start: time.Now(), buf: buf, observe: observe}
	h.Format, h.Started = Format, log.start.UTC()
	if err := errors.Join(newEncoder(buf).Encode(h), buf.Flush()); err != nil {
		return nil, fmt.Errorf("write the history: %w", err)
	}
	return log, nil
}

func newEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc
}

// A draft is an event's line before it has a time. Clients make theirs side by
// side, and take turns only to stamp and copy them.
type draft struct {
	event Event
	line  bytes.Buffer
	enc   *json.Encoder
}

// timeKey begins every line.
const timeKey = `{"t":`

var drafts = sync.Pool{New: func() any {
	d := &draft{}
	d.enc = newEncoder(&d.line)
	return d
}}

// encode returns what follows the time on the event's line.
func (d *draft) encode(e Event) ([]byte, error) {
	d.line.Reset()
	d.event = e
	d.event.Time = 0
	err := d.enc.Encode(&d.event)
	return bytes.TrimPrefix(d.line.Bytes(), []byte(timeKey+"0")), err
}

// Now reads the run's clock.
func (w *Writer) Now() time.Duration { return time.Since(w.start) }

// Append stamps the event and writes it. Events after an End are dropped. The
// first failure to write is kept for Err.
func (w *Writer) Append(e Event) {
	if w.redact != nil {
		e = redacted(e, w.redact)
	}
	if e.End != nil {
		w.end(*e.End)
		return
	}
	d := drafts.Get().(*draft)
	defer drafts.Put(d)
	rest, err := d.encode(e)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.write(e, rest, err)
}

// end closes the log. Its record counts the events, so it is encoded under the lock.
func (w *Writer) end(end End) {
	d := drafts.Get().(*draft)
	defer drafts.Put(d)

	w.mu.Lock()
	defer w.mu.Unlock()
	end.Events = w.next
	e := Event{End: &end}
	rest, err := d.encode(e)
	w.write(e, rest, err)
}

// write takes an event with the result of encoding it. The caller holds the lock.
func (w *Writer) write(e Event, rest []byte, err error) {
	if w.ended {
		return
	}
	// Stamped under the lock, so that order in the file is order in time.
	e.Index, e.Time = w.next, w.Now()
	w.next++
	w.ended = e.End != nil
	w.err = cmp.Or(w.err, err)
	if w.err == nil {
		// The buffer repeats a failure at the next write.
		_, _ = w.buf.Write(strconv.AppendInt(append(w.buf.AvailableBuffer(), timeKey...), int64(e.Time), 10))
		_, w.err = w.buf.Write(rest)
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
