//go:build linux

package agent

import (
	"errors"
	"slices"
	"syscall"
	"time"
)

var errNotStopped = errors.New("a process does not stop")

// brake stops a child's tree for the agent's own ends, until release is called.
// The tree goes on only when every brake is off and the controller has not paused it.
func (r *reaper) brake(c *child) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.brakes++
	// If this fails, so does awaitStop.
	_ = r.send(c, syscall.SIGSTOP)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		c.brakes--
		if !c.held() {
			// The probe of the heal finds a process that was left stopped.
			_ = r.send(c, syscall.SIGCONT)
		}
	}
}

// awaitStop returns the tree of a paused or braked child once all of it has
// stopped. A process can fork between a look at /proc and its signal, so this
// signals again until two looks in a row find the same processes, all stopped.
func (r *reaper) awaitStop(c *child, timeout time.Duration) (tree, error) {
	var previous tree
	for deadline := time.Now().Add(timeout); ; {
		t, stopped, err := r.stopAgain(c)
		switch {
		case err != nil:
			return nil, err
		case stopped && slices.Equal(t.pids(), previous.pids()):
			return t, nil
		case time.Now().After(deadline):
			return nil, errNotStopped
		case stopped:
			previous = t
		default:
			previous = nil
			time.Sleep(time.Millisecond)
		}
	}
}

// stopAgain reports whether a child's tree has stopped, and otherwise signals it.
func (r *reaper) stopAgain(c *child) (t tree, stopped bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !c.held() {
		return nil, false, errNotStopped
	}
	t, err = r.treeOf(c)
	_, running := r.count(t)
	if running > 0 {
		t.force(syscall.SIGSTOP)
	}
	return t, running == 0, err
}
