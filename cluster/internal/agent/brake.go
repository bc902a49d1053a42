//go:build linux

package agent

import (
	"maps"
	"slices"
	"syscall"
)

// brake stops a child for the agent's own ends, until release is called. It goes
// on only when every brake is off and the controller has not paused it.
func (r *reaper) brake(c *child) (release func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.brakes.Add(1)
	_ = c.send(syscall.SIGSTOP)
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if c.brakes.Load() == 1 && !c.paused.Load() {
			_ = c.send(syscall.SIGCONT)
		}
		c.brakes.Add(-1)
	}
}

// living lists the children that have not been reaped.
func (r *reaper) living() []*child {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.children))
}
