package jepsen

import (
	"bytes"
	"errors"
	"io"

	"github.com/sunder-harness/sunder/internal/history/runlog"
)

// runLog is the format of sunder's own histories, which this package only recognizes.
const runLog Format = "run"

// handOver gives up the input, of which nothing has been consumed.
func (s *source) handOver() error {
	if s.whole {
		return &runlog.NotJepsenError{Text: bytes.NewReader(s.buf)}
	}
	return &runlog.NotJepsenError{Text: io.MultiReader(bytes.NewReader(s.buf), s.r)}
}

// format tells the syntax from the start of the input, and consumes nothing.
func (s *source) format() Format {
	defer func(from int) { s.pos = from }(s.pos)
	c, ok := s.peek(0)
	if !ok {
		s.pos = 0
		s.fail("the history is empty")
		return Text
	}
	listed := c == '[' || c == '('
	if listed {
		s.pos++
		c, ok = s.peek(0)
		if !ok || c == ']' || c == ')' || c == '[' || c == '(' {
			return EDN
		}
	}
	switch c {
	case '#':
		// A tag, unless it is a comment at the top of a log.
		s.pos++
		if len(s.token()) > 0 {
			if c, _ := s.peek(0); c == '{' {
				return EDN
			}
		}
	case '{':
		return s.formatOfMap(listed)
	case 'J':
		if string(s.token()) == "JEPSEN" && bytes.HasPrefix(s.buf[s.pos:], []byte{0}) {
			s.fail("this is Jepsen's binary test.jepsen, which sunder does not read: check the history.edn that Jepsen writes beside it")
		}
	}
	return Text
}

// formatOfMap goes by all the keys of the first map, since they may come in any order.
func (s *source) formatOfMap(listed bool) Format {
	opened := s.pos
	s.pos++
	switch c, _ := s.peek(0); {
	case c != '"' || s.hasKey(opened, false, "type"):
		return EDN
	case !listed && !s.hasKey(opened, true, "type") && s.hasKey(opened, true, "format"):
		return runLog
	}
	return JSON
}

// hasKey reports whether the map that opens at a position has a key: a string in
// JSON, or else a keyword. Faults in the map are left for its reader to report.
func (s *source) hasKey(opened int, json bool, key string) bool {
	p := parser{values: s.values, buf: s.buf, pos: opened + 1, whole: s.whole, json: json}
	for first := true; p.more(opened, '}', first, 0); first = false {
		c, _ := p.peek(1)
		name := p.name()
		if json {
			p.expect(':')
		}
		if p.err == nil && string(name) == key && (json || c == ':') {
			return true
		}
		p.value(false, 1)
	}
	if errors.Is(p.err, errShort) {
		s.starved()
	}
	return false
}
