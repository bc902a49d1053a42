// Package nodelog writes and reads the logs of a run's nodes. Each line starts
// with the seconds on the run's clock, so that `sort -n` merges them.
package nodelog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

const (
	// flushAfter bounds what a killed controller loses, and how far `tail -f` lags.
	flushAfter = 200 * time.Millisecond
	// tailShare is the part of the limit that is set aside for the end of each
	// log, where a panic would be.
	tailShare = 64
)

var notInFileName = regexp.MustCompile(`^\.|^$|[^\pL\pN._-]`)

// FileName turns the name of a node or process into one element of a path.
func FileName(name string) string { return notInFileName.ReplaceAllString(name, "_") }

// Writer holds the logs of one node. It is safe for concurrent use.
type Writer struct {
	dir   string
	limit int

	mu       sync.Mutex
	logs     map[string]*log
	written  int
	flushing *time.Timer
	closed   bool
	err      error
}

// log is one process's file. Once the node is over its limit, lines pass
// through tail, which is written last.
type log struct {
	file *os.File
	buf  *bufio.Writer

	full      bool
	tail      [][]byte
	tailBytes int
	dropped   struct {
		lines, bytes int
		since        time.Duration
	}
}

// NewWriter keeps about limit bytes of logs in dir, which it creates with the
// first line.
func NewWriter(dir string, limit int) *Writer {
	return &Writer{dir: dir, limit: limit, logs: map[string]*log{}}
}

// Write appends text to the log of a process, with a stamp on each line.
func (w *Writer) Write(process string, at time.Duration, text []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || w.err != nil {
		return
	}
	l, err := w.open(FileName(process))
	if err != nil {
		w.err = err
		return
	}
	for line := range bytes.SplitSeq(bytes.TrimRight(text, "\r\n"), []byte("\n")) {
		line = stamp(at, line)
		w.written += len(line)
		if w.written <= w.limit {
			l.write(line)
		} else {
			l.hold(at, line, w.limit/tailShare)
		}
	}
	if w.flushing == nil {
		w.flushing = time.AfterFunc(flushAfter, w.flush)
	}
}

// Close writes what is left, and returns the first failure to write.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.flushing != nil {
		w.flushing.Stop()
	}
	for _, l := range w.logs {
		if err := l.close(); w.err == nil {
			w.err = err
		}
	}
	w.closed, w.logs = true, nil
	if w.err != nil {
		return fmt.Errorf("write a node's log: %w", w.err)
	}
	return nil
}

func (w *Writer) open(name string) (*log, error) {
	if l := w.logs[name]; l != nil {
		return l, nil
	}
	if err := os.MkdirAll(w.dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(w.dir, name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	w.logs[name] = &log{file: file, buf: bufio.NewWriterSize(file, 32<<10)}
	return w.logs[name], nil
}

func (w *Writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flushing = nil
	for _, l := range w.logs {
		if err := l.buf.Flush(); w.err == nil {
			w.err = err
		}
	}
}

// write leaves its error in the buffer, which repeats it at the next flush.
func (l *log) write(line []byte) { _, _ = l.buf.Write(line) }

func (l *log) hold(at time.Duration, line []byte, room int) {
	if !l.full {
		// Said now, since a killed controller never writes the tail.
		l.full, l.dropped.since = true, at
		l.write(stamp(at, []byte("sunder: this node's logs reached their size limit; from here only the last lines are kept")))
	}
	l.tail, l.tailBytes = append(l.tail, line), l.tailBytes+len(line)
	for l.tailBytes > room {
		oldest := len(l.tail[0])
		l.dropped.lines++
		l.dropped.bytes += oldest
		l.tail[0] = nil
		l.tail, l.tailBytes = l.tail[1:], l.tailBytes-oldest
	}
}

func (l *log) close() error {
	if d := l.dropped; d.lines > 0 {
		l.write(stamp(d.since, fmt.Appendf(nil, "sunder: dropped %d lines (%d bytes) here", d.lines, d.bytes)))
	}
	for _, line := range l.tail {
		l.write(line)
	}
	return errors.Join(l.buf.Flush(), l.file.Close())
}

func stamp(at time.Duration, line []byte) []byte {
	return fmt.Appendf(make([]byte, 0, len(line)+16), "%11.6f %s\n", at.Seconds(), line)
}
