package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// chunkSize is the grain at which runs of zeros are found.
const chunkSize = 64 << 10

var zeros [chunkSize]byte

// chunk is a piece of a body. Zeros go as a count, since a database's
// preallocated files hold little else.
type chunk struct {
	Data  []byte
	Zeros int
	End   bool
	Err   *Error
}

// IsZero reports whether p holds only zeros.
func IsZero(p []byte) bool {
	for piece := range slices.Chunk(p, chunkSize) {
		if !bytes.Equal(piece, zeros[:len(piece)]) {
			return false
		}
	}
	return true
}

// SendBody sends whatever produce writes. If that fails, so does the reader.
func SendBody(c *Conn, produce func(io.Writer) error) error {
	w := bufio.NewWriterSize(bodyWriter{c}, chunkSize)
	err := produce(w)
	if err == nil {
		err = w.Flush()
	}
	if endErr := Send(c, chunk{End: true, Err: flatten(err)}); err == nil {
		err = endErr
	}
	return err
}

type bodyWriter struct{ conn *Conn }

func (w bodyWriter) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, chunkSize) {
		next := chunk{Data: piece}
		if IsZero(piece) {
			next = chunk{Zeros: len(piece)}
		}
		if err := Queue(w.conn, next); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// Body reads what SendBody sent.
func Body(c *Conn) io.Reader { return &bodyReader{conn: c} }

type bodyReader struct {
	conn *Conn
	rest []byte
	err  error
}

func (r *bodyReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.rest, r.err = r.next()
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (r *bodyReader) next() ([]byte, error) {
	next, err := Receive[chunk](r.conn)
	switch {
	case errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	case err != nil:
		return nil, err
	case next.Err != nil:
		return nil, next.Err
	case next.End:
		return nil, io.EOF
	case next.Zeros > 0:
		return zeros[:min(next.Zeros, chunkSize)], nil
	}
	return next.Data, nil
}
