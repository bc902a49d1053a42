//go:build linux

package tracer

import (
	"slices"

	"github.com/sunder-harness/sunder/internal/symbols"
)

// Coverage has a trap in each of some functions until that is first called.
type Coverage struct {
	server  *Server
	program *Program
	// unreached holds names by address. Functions with the same code can share one.
	unreached map[uint64][]string
	reached   []string
}

// Cover begins a coverage of functions in a program, and returns how many of them it watches.
func (t *Tracer) Cover(s *Server, program *Program, functions []symbols.Function) (c *Coverage, watched int, err error) {
	c = &Coverage{server: s, program: program, unreached: map[uint64][]string{}}
	for _, f := range functions {
		// A function that cannot take a trap is left out.
		if program.cover(f.Addr) == nil {
			c.unreached[f.Addr] = append(c.unreached[f.Addr], f.Name)
			watched++
		}
	}
	t.do(func() { err = t.watch(s, func() { s.coverages = append(s.coverages, c) }) })
	if err != nil {
		t.Uncover(c)
		return nil, 0, err
	}
	return c, watched, nil
}

// Uncover ends a coverage, and returns the sorted names of the functions that were called.
func (t *Tracer) Uncover(c *Coverage) []string {
	s := c.server
	s.coverages = slices.DeleteFunc(s.coverages, func(other *Coverage) bool { return other == c })
	t.do(func() { _ = t.update(s) })
	return slices.Sorted(slices.Values(c.reached))
}

func (c *Coverage) note(at place) {
	if at.program == c.program {
		c.reached = append(c.reached, c.unreached[at.address]...)
		delete(c.unreached, at.address)
	}
}
