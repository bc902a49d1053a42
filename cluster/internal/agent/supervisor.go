//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// effectTimeout bounds the wait for a kill or a stop, which a process in an
	// uninterruptible system call can put off.
	effectTimeout = 5 * time.Second
	// drainTimeout bounds the wait for the last output of processes killed at the end.
	drainTimeout = time.Second
)

// process is one life of a named process.
type process struct {
	*child
	// reported is closed when its output and its exit have been queued.
	reported chan struct{}
}

// supervisor runs the node's named processes.
type supervisor struct {
	launcher *launcher
	events   *events
	watches  watches
	stopping atomic.Bool
	// started holds a token after a process has started.
	started chan struct{}

	mu     sync.Mutex
	latest map[string]*process
}

func newSupervisor(launcher *launcher, events *events) *supervisor {
	return &supervisor{launcher: launcher, events: events, started: make(chan struct{}, 1), latest: map[string]*process{}}
}

func (s *supervisor) start(spec wire.Process) error {
	if spec.Name == "" {
		return errors.New("a process needs a name")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.latest[spec.Name]
	if previous != nil && !previous.gone() {
		return fmt.Errorf("start %s: it is already running", spec.Name)
	}
	output, input, err := newPipe()
	if err != nil {
		return err
	}
	defer discard(input)
	oomBefore := oomKills()
	c, err := s.launcher.launch(spec, input, input)
	if err != nil {
		discard(output)
		return fmt.Errorf("start %s: %w", spec.Name, err)
	}
	p := &process{child: c, reported: make(chan struct{})}
	s.latest[spec.Name] = p
	select {
	case s.started <- struct{}{}:
	default:
	}
	go func() {
		defer close(p.reported)
		if previous != nil {
			<-previous.reported
		}
		output.follow(c, func(r io.Reader) { s.reportLines(spec.Name, r) })
		if !s.stopping.Load() || !c.killed.Load() {
			exit := describeExit(spec, c, oomKills() > oomBefore)
			s.events.report(wire.Event{Exit: &exit})
		}
	}()
	return nil
}

func describeExit(spec wire.Process, c *child, oomKilled bool) wire.Exit {
	exit := wire.Exit{Process: spec.Name, Tag: spec.Tag, Code: c.status.ExitStatus(), Breakpoint: c.breakpoint}
	if c.status.Signaled() {
		exit.Signal = unix.SignalName(c.status.Signal())
		if exit.Signal == "" {
			exit.Signal = c.status.Signal().String()
		}
		exit.OutOfMemory = oomKilled && c.status.Signal() == syscall.SIGKILL && !c.killed.Load()
	}
	return exit
}

func (s *supervisor) find(name string) *process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest[name]
}

func (s *supervisor) signal(d wire.Delivery) error {
	sig := unix.SignalNum(string(d.Signal))
	if sig == 0 {
		return fmt.Errorf("unknown signal %q", d.Signal)
	}
	p, err := s.find(d.Process), wire.ErrNotRunning
	if p != nil {
		err = s.launcher.signal(p.child, sig)
	}
	if err != nil {
		return fmt.Errorf("send %s to %s: %w", d.Signal, d.Process, err)
	}
	switch d.Signal {
	case wire.Kill:
		await(p.reaped, effectTimeout)
	case wire.Stop:
		// The controller's probe reports a tree that does not stop.
		_, _ = s.launcher.awaitStop(p.child, effectTimeout)
	}
	return nil
}

func (s *supervisor) state(name string) (wire.State, error) {
	p := s.find(name)
	if p == nil {
		return wire.Gone, nil
	}
	return s.launcher.state(p.child)
}

// stop kills everything, and waits for the output that is still to be read.
func (s *supervisor) stop() {
	s.stopping.Store(true)
	s.launcher.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	deadline := time.Now().Add(drainTimeout)
	for _, p := range s.latest {
		await(p.reported, time.Until(deadline))
	}
}

func await(done <-chan struct{}, timeout time.Duration) {
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
