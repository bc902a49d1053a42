package jepsen

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

// decode undoes compression and UTF-16, and drops a byte-order mark.
func decode(r io.Reader) (io.Reader, error) {
	in, head, err := sniff(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		if r, err = gzip.NewReader(in); err == nil {
			in, head, err = sniff(r)
		}
	}
	if err != nil {
		return nil, &Error{Line: 1, Cause: cannotRead(err)}
	}
	var order unicode.Endianness
	switch {
	case string(head) == "\ufeff":
		_, err = in.Discard(len(head))
		return in, err
	case len(head) < 2:
		return in, nil
	case head[0] == 0xff && head[1] == 0xfe, head[0] != 0 && head[1] == 0:
		order = unicode.LittleEndian
	case head[0] == 0xfe && head[1] == 0xff, head[0] == 0 && head[1] != 0:
		order = unicode.BigEndian
	default:
		return in, nil
	}
	return unicode.UTF16(order, unicode.UseBOM).NewDecoder().Reader(in), nil
}

func sniff(r io.Reader) (*bufio.Reader, []byte, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(3)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return in, head, err
}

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
	// full reports whether the history has outgrown its memory.
	full func() bool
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
		from, cells := s.pos, len(s.cells)
		if parse(); s.err == nil {
			return nil
		}
		if !errors.Is(s.err, errShort) {
			return &Error{Line: s.lineAt(s.errAt), Cause: s.err.Error()}
		}
		s.err, s.pos, s.cells = nil, from, s.cells[:cells]
		if err := s.refill(); err != nil {
			return err
		}
	}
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
	const most = MaxLength + 3
	window := s.buf[:0]
	switch {
	case len(rest) >= most:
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
