// Package plain turns a history into plain text, however it was saved or sent.
package plain

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text undoes compression, UTF-16 and bare CRs for line ends, and drops a
// byte-order mark. CRLF stays.
func Text(r io.Reader) (io.Reader, error) {
	in, head, err := sniff(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		r, err = gzip.NewReader(in)
		if err == nil {
			in, head, err = sniff(r)
		}
	}
	if err != nil {
		return nil, err
	}
	return &lineEnds{in: bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(unmarked(head))))}, nil
}

// unmarked decodes a text with no byte-order mark. Format 1 takes UTF-16 without
// one, and a history begins with an ASCII character.
func unmarked(head []byte) transform.Transformer {
	switch bytes.IndexByte(head, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}

func sniff(r io.Reader) (*bufio.Reader, []byte, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(2)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return in, head, err
}

// lineEnds turns every CR into LF if the first line ends in a bare CR. In any
// other file a CR is part of a line, such as a progress bar in a log.
type lineEnds struct {
	in            *bufio.Reader
	decided, bare bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	text := p[:n]
	if !l.decided {
		if i := bytes.IndexAny(text, "\r\n"); i >= 0 {
			next := text[i+1:]
			if len(next) == 0 && text[i] == '\r' && err == nil {
				next, err = l.in.Peek(1)
			}
			l.decided, l.bare = true, text[i] == '\r' && !bytes.HasPrefix(next, []byte("\n"))
		}
	}
	if l.bare {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
	return n, err
}
