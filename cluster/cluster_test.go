package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	Main()
	goleak.VerifyTestMain(m)
}

func TestAnAgentRunByHandRefuses(t *testing.T) {
	for _, role := range []string{"stdio", "hub", "node", "yes"} {
		cmd := exec.Command(os.Args[0], "-test.run=^$")
		cmd.Env = append(os.Environ(), "SUNDER_AGENT="+role)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.HasPrefix(string(out), "sunder agent: ") {
			t.Errorf("as %s it said %q: %v", role, out, err)
		}
	}
}

type deadStream struct {
	io.Reader
	io.Writer
}

func (deadStream) Close() error { return nil }

func TestConnectPassesOnWhyTheStreamEnded(t *testing.T) {
	lastWords := errors.New("exec format error")
	_, err := Connect(t.Context(), Slot{Name: "n1", Stream: deadStream{iotest.ErrReader(lastWords), io.Discard}}, false, Hooks{})
	if !errors.Is(err, lastWords) {
		t.Errorf("got error %v, want %v", err, lastWords)
	}
}

func TestConnectGivesUpWithItsContextAndClosesTheStream(t *testing.T) {
	near, far := net.Pipe()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_, _ = io.Copy(io.Discard, far)
	}()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Connect(ctx, Slot{Name: "n1", Stream: near}, false, Hooks{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got error %v, want %v", err, context.DeadlineExceeded)
	}
	<-closed
}
