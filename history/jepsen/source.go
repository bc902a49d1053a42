package jepsen

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

func cannotRead(err error) string {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return "the compressed data is cut short"
	}
	return "cannot read on: " + err.Error()
}

// firstWindow is large enough to make refills rare, and fits in a core's cache.
const firstWindow = 64 << 10

// A source slides the parser's window over the input, and counts lines.
type source struct {
	parser
	ctx context.Context
	r   io.Reader
	// longest bounds a line or an operation, in bytes.
	longest int
	// line is the number of the line at position counted.
	line, counted int
}

// lineAt returns the number of the line at a position of the window.
func (s *source) lineAt(pos int) int {
	if pos < s.counted {
		return s.line - bytes.Count(s.buf[pos:s.counted], []byte("\n"))
	}
	s.line += bytes.Count(s.buf[s.counted:pos], []byte("\n"))
	s.counted = pos
	return s.line
}

// attempt runs a parse until it has had all the input it needs.
func (s *source) attempt(parse func()) error {
	for {
		from, used := s.pos, s.cells.used
		if parse(); s.err == nil {
			return nil
		}
		if !errors.Is(s.err, errShort) {
			return faultAt(s.lineAt(s.errAt), s.err)
		}
		s.err, s.pos, s.cells.used = nil, from, used
		if err := s.refill(); err != nil {
			return err
		}
	}
}

// faultAt gives a parser's error its line.
func faultAt(line int, err error) error {
	if errors.Is(err, ErrTooLarge) {
		return fmt.Errorf("%w: it ran out on line %d", ErrTooLarge, line)
	}
	return &Error{Line: line, Cause: err.Error()}
}

// refill drops what lies before the parser's position, and reads more.
func (s *source) refill() error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	if s.full() {
		return ErrTooLarge
	}
	line, rest := s.lineAt(s.pos), s.buf[s.pos:]
	// Beyond the limit there is room for a line break, and to see that it ends.
	most := s.longest + 3
	window := s.buf[:0]
	switch {
	case len(rest) >= most:
		// The text of a map begins with the line break after the one before.
		line += bytes.Count(rest[:len(rest)-len(bytes.TrimLeft(rest, " \t\r\n,"))], []byte("\n"))
		if s.longest < MaxLength {
			return fmt.Errorf("%w: the operation on line %d is longer than %.3g MiB", ErrTooLarge, line, float64(s.longest)/(1<<20))
		}
		return &Error{Line: line, Cause: fmt.Sprintf("a line or an operation is longer than %d MiB", MaxLength>>20)}
	case 2*len(rest) >= cap(window) && cap(window) < most:
		window = make([]byte, 0, min(most, 4*cap(window)))
	}
	s.buf, s.pos, s.counted = append(window, rest...), 0, 0
	for len(s.buf) < cap(s.buf) && !s.whole {
		n, err := s.r.Read(s.buf[len(s.buf):cap(s.buf)])
		s.buf, s.whole = s.buf[:len(s.buf)+n], errors.Is(err, io.EOF)
		if err != nil && !s.whole {
			return &Error{Line: s.lineAt(len(s.buf)), Cause: cannotRead(err)}
		}
	}
	return nil
}
