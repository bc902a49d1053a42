//go:build linux

package local

import (
	"errors"
	"io"
	"net"
)

var errAgentGone = errors.New("the agent's process was killed from outside, or crashed")

// stream says why it ended. Only the agent holds the other end, until it exits.
type stream struct{ io.ReadWriteCloser }

func (s stream) Read(p []byte) (int, error)  { return explained(s.ReadWriteCloser.Read(p)) }
func (s stream) Write(p []byte) (int, error) { return explained(s.ReadWriteCloser.Write(p)) }

func explained(n int, err error) (int, error) {
	if err != nil && !errors.Is(err, net.ErrClosed) {
		err = errAgentGone
	}
	return n, err
}
