package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sunder-harness/sunder/internal/history/plain"
)

// maxLine is far above the largest event, a final read of a big set.
const maxLine = 64 << 20

// History is a whole log in memory. Events[i].Index is i.
type History struct {
	Header Header
	Events []Event
}

// End returns the closing record, or nil if the log was cut short.
func (h *History) End() *End {
	if len(h.Events) == 0 {
		return nil
	}
	return h.Events[len(h.Events)-1].End
}

// Load reads a log, which may be gzipped. A torn last line, as a killed
// controller leaves, is dropped; damage anywhere else is an error that names the line.
func Load(r io.Reader) (*History, error) {
	r, err := plain.Text(r)
	if err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	var (
		h    *History
		torn error
		n    int
	)
	for lines.Scan() {
		n++
		line := bytes.TrimSpace(lines.Bytes())
		switch {
		case len(line) == 0:
		case torn != nil:
			return nil, torn
		case h == nil:
			header, err := parseHeader(line)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", n, err)
			}
			h = &History{Header: header}
		case h.End() != nil:
			return nil, fmt.Errorf("line %d: text after the end record", n)
		default:
			e := Event{Index: len(h.Events)}
			if err := json.Unmarshal(line, &e); err != nil {
				torn = fmt.Errorf("line %d: %w", n, err)
				continue
			}
			if e == (Event{Index: e.Index, Time: e.Time}) {
				return nil, fmt.Errorf("line %d: not an event that this sunder knows", n)
			}
			if err := checkOutcome(e); err != nil {
				return nil, fmt.Errorf("line %d: %w", n, err)
			}
			h.Events = append(h.Events, e)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is longer than %d MiB", n+1, maxLine>>20)
	} else if err != nil {
		return nil, fmt.Errorf("line %d: %w", n+1, err)
	}
	if h == nil {
		return nil, errors.New("the history is empty")
	}
	return h, nil
}

// checkOutcome refuses a word that checkers would take for an unknown outcome, which excuses much.
func checkOutcome(e Event) error {
	valid := []Outcome{Begin, OK, Fail, Unknown}
	var outcome Outcome
	switch {
	case e.Op != nil:
		outcome = e.Op.Outcome
	case e.Step != nil:
		outcome, valid = e.Step.Outcome, append(valid, Skipped)
	default:
		return nil
	}
	if !slices.Contains(valid, outcome) {
		return fmt.Errorf("the outcome %.40q is none of %v", outcome, valid)
	}
	return nil
}

func parseHeader(line []byte) (Header, error) {
	// The version is read alone first, since a newer header may have any shape.
	var version struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(line, &version); err != nil || version.Format < 1 {
		return Header{}, errors.New("not the header of a sunder history")
	}
	if version.Format > Format {
		return Header{}, fmt.Errorf("history format %d is newer than this sunder, which reads up to %d: upgrade sunder", version.Format, Format)
	}
	var h Header
	err := json.Unmarshal(line, &h)
	return h, err
}
