// Package jepsen reads the histories that Jepsen, Knossos, Elle and Porcupine
// write and test with, and exports sunder's own for them.
//
// Such files can be far larger than anything done with them afterwards, so the
// reader streams, builds only the values that a checker needs, and keeps those
// in a few flat arrays.
package jepsen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/plain"
)

// The limits past which input is refused.
const (
	// MaxDepth bounds the nesting of values.
	MaxDepth = 100
	// MaxLength bounds, in bytes, a line of text or one operation in EDN or JSON.
	MaxLength = 64 << 20
)

// Format is the syntax of a file.
type Format string

// The formats.
const (
	EDN  Format = "edn"
	JSON Format = "json"
	Text Format = "text" // history.txt
	Log  Format = "log"  // jepsen.log
)

// Error is a fault in the input.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// ErrTooLarge means that a history needs more memory than it was allowed.
var ErrTooLarge = errors.New("the history does not fit in the memory allowed")

// History holds the operations of a file's clients.
type History struct {
	values
	Format Format
	// Timed says whether the file tells times. If not, every Time is 0.
	Timed bool
	// Torn is the number of a last line that was left out because it is cut short, or 0.
	Torn int
	// Unsure is the operation, if any, whose result ends the file with nothing to
	// show that it is whole: a 1 may be what is left of 12.
	Unsure *Op
	// Events counts the invocations and completions.
	Events int
	// chunks never move, so a history needs no second copy of itself to grow.
	chunks [][]Op
	ops    int
}

// Op is an invocation and its completion.
type Op struct {
	// Return is the zero Event if the operation never completed.
	Call, Return Event
	Process      int32
	// F is a keyword or a string. Key is the operation's :key, if it has one.
	F, Key Value
	// In is the value of the invocation, and Out that of a completion which is OK.
	In, Out Value
	ending  ending
	// Final means that the invocation or the completion is marked :final?.
	Final bool
}

// Event places an invocation or a completion.
type Event struct {
	// Time never runs backwards, though a file's :time may.
	Time time.Duration
	// Position counts the events of clients, from 0. Line counts from 1.
	Position, Line int32
}

// An ending is an event's :type.
type ending uint8

const (
	typeInvoke ending = iota
	typeOK
	typeFail
	typeInfo
)

// Outcome is OK, Fail or Unknown.
func (op *Op) Outcome() history.Outcome {
	switch op.ending {
	case typeOK:
		return history.OK
	case typeFail:
		return history.Fail
	default:
		return history.Unknown
	}
}

// DropUnsure takes the last line for torn, so that Unsure never completed.
func (h *History) DropUnsure() {
	op := h.Unsure
	h.Torn, h.Unsure = int(op.Return.Line), nil
	h.Events--
	op.Return, op.Out, op.ending = Event{}, Nil, typeInvoke
}

// Len is the number of operations.
func (h *History) Len() int { return h.ops }

// Ops yields the operations in the order of their invocations.
func (h *History) Ops() iter.Seq[*Op] {
	return func(yield func(*Op) bool) {
		for _, chunk := range h.chunks {
			for i := range chunk {
				if !yield(&chunk[i]) {
					return
				}
			}
		}
	}
}

// Size estimates the bytes that the history holds.
func (h *History) Size() int64 {
	const opSize, cellSize = 56, 4
	return int64(h.ops)*opSize + int64(len(h.cells.pages))*pageCells*cellSize + h.atomBytes
}

// mostSize keeps positions and values within their 32 bits.
const mostSize = 3 << 30

// Read reads a history in any Format, plain or gzipped, in UTF-8 or UTF-16. It
// skips the nemesis. Bad input gives an *Error, and a history whose Size would
// exceed memory gives ErrTooLarge, as does one operation whose text is longer
// than a quarter of memory, or whose items leave no room to work on them.
// The history of a sunder run is refused.
func Read(ctx context.Context, r io.Reader, memory int64) (*History, error) {
	return read(ctx, r, memory, firstWindow)
}

func read(ctx context.Context, r io.Reader, memory int64, window int) (*History, error) {
	r, err := plain.Text(r)
	if err != nil {
		return nil, &Error{Line: 1, Cause: cannotRead(err)}
	}
	h := &History{values: newValues()}
	pairs := newPairer(h)
	s := &source{parser: parser{values: &h.values, buf: make([]byte, 0, window)}, ctx: ctx, r: r, line: 1}
	s.full = func() bool { return h.Size()+pairs.size()+int64(h.widest)*workingSize > min(memory, mostSize) }
	// Parsing takes several times the length of the text.
	s.longest = int(min(max(memory/4, firstWindow), MaxLength))
	if err := s.attempt(func() { h.Format = s.format() }); err != nil {
		return nil, err
	}
	if h.Format == runLog {
		return nil, s.handOver()
	}
	s.json = h.Format == JSON
	if h.Format == Text {
		err = s.readLines(pairs)
	} else {
		err = s.readMaps(pairs)
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Parse adds a value, given in the history's own syntax.
func (h *History) Parse(text string) (Value, error) {
	p := parser{values: &h.values, buf: []byte(text), whole: true, json: h.Format == JSON && text != "nil"}
	v := p.value(true, 1)
	if _, more := p.peek(0); more {
		p.fail("there is more than one value")
	}
	return v, p.err
}
