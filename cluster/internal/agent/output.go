//go:build linux

package agent

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// matchRest is how long a pattern rests after a match in one process's output.
const matchRest = 200 * time.Millisecond

// watches is the patterns that are armed.
type watches struct {
	mu sync.Mutex
	// patterns is replaced and never changed, so that readers can keep it.
	patterns []*regexp.Regexp
}

// arm replaces an equal pattern, which thereby stops resting.
func (w *watches) arm(pattern string) error {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(w.patterns), func(old *regexp.Regexp) bool { return old.String() == pattern })
	w.patterns = append(others, re)
	return nil
}

func (w *watches) armed() []*regexp.Regexp {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.patterns
}

func (s *supervisor) reportLines(name string, output io.Reader) {
	matched := map[*regexp.Regexp]time.Time{}
	lines := bufio.NewReaderSize(output, wire.MaxLine)
	for {
		line, err := lines.ReadSlice('\n')
		if len(line) > 0 {
			line = bytes.TrimSuffix(line, []byte("\n"))
			s.events.report(wire.Event{Log: &wire.Line{Process: name, Text: bytes.Clone(line)}})
			for _, re := range s.watches.armed() {
				if time.Since(matched[re]) >= matchRest && re.Match(line) {
					matched[re] = time.Now()
					s.events.report(wire.Event{Match: &wire.Match{Process: name, Pattern: re.String(), Line: string(line)}})
				}
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}
