package cluster

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

var (
	errNoAgent = errors.New("the stream to the agent has ended")
	errStopped = fmt.Errorf("%w: the agent was stopped from outside, or heard nothing from sunder for %v", errNoAgent, wire.Silence)
)

// stream remembers why it failed, which the multiplexer forgets. A runtime
// may have put the agent's last words there.
type stream struct {
	io.ReadWriteCloser
	cause atomic.Pointer[error]
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Read(p)
	if err != nil {
		s.cause.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.ReadWriteCloser.Write(p)
	if err != nil {
		s.cause.CompareAndSwap(nil, &err)
	}
	return n, err
}

// ending describes the end of the stream.
func (s *stream) ending() error {
	cause := s.cause.Load()
	if cause == nil || errors.Is(*cause, io.EOF) || errors.Is(*cause, net.ErrClosed) || errors.Is(*cause, io.ErrClosedPipe) {
		return errNoAgent
	}
	return fmt.Errorf("%w: %w", errNoAgent, *cause)
}
