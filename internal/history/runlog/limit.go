package runlog

import (
	"context"
	"errors"
	"io"

	"github.com/sunder-harness/sunder/internal/history/plain"
)

// ErrTooLarge means that a history has more text than was allowed.
var ErrTooLarge = errors.New("the history is too large")

// ReadWithin has load read the plain text of a history. It gives up with ErrTooLarge
// after so many bytes of that text, and with the context's error when that ends. In
// the latter case a Read of r may still be under way, as on a pipe that stays silent.
func ReadWithin[T any](ctx context.Context, r io.Reader, most int64, load func(io.Reader) (T, error)) (none T, _ error) {
	var (
		loaded T
		done   = make(chan error, 1)
	)
	go func() {
		text, err := plain.Text(r)
		if err != nil {
			done <- err
			return
		}
		limited := &limitedText{ctx: ctx, text: text, left: most}
		loaded, err = load(limited)
		// The line that the limit cut would otherwise be blamed.
		if limited.stopped != nil {
			err = limited.stopped
		}
		done <- err
	}()
	select {
	case err := <-done:
		return loaded, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

type limitedText struct {
	ctx     context.Context
	text    io.Reader
	left    int64
	stopped error
}

func (l *limitedText) Read(p []byte) (int, error) {
	l.stopped = l.ctx.Err()
	if l.left < 0 {
		l.stopped = ErrTooLarge
	}
	if l.stopped != nil {
		return 0, l.stopped
	}
	n, err := l.text.Read(p)
	l.left -= int64(n)
	return n, err
}
