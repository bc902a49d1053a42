//go:build linux

package tracer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Server is one life of a process and its descendants. They are traced while it has a breakpoint or a coverage.
type Server struct {
	// Processes lists them all.
	Processes func() ([]int, error)
	// Kill kills them all, on behalf of the breakpoint with an ID.
	Kill func(breakpoint int)

	attaching   bool
	breakpoints []*Breakpoint
	coverages   []*Coverage
}

func (s *Server) wanted() bool { return s.attaching || len(s.breakpoints) > 0 || len(s.coverages) > 0 }

// needs reports whether a trap must stay after a hit.
func (s *Server) needs(at place) bool {
	return slices.ContainsFunc(s.breakpoints, func(b *Breakpoint) bool { return b.watches(at) })
}

// count notes that a thread has passed a trap.
func (s *Server) count(at place) {
	for _, b := range s.breakpoints {
		if b.progress.Stage == wire.Armed && b.watches(at) {
			b.progress.Hits++
		}
	}
}

// traps returns the addresses in a program that should have one. The server may be nil.
func (s *Server) traps(program *Program) map[uint64]bool {
	traps := map[uint64]bool{}
	if s == nil {
		return traps
	}
	for _, b := range s.breakpoints {
		for _, address := range b.addresses {
			if b.watches(place{program, address}) {
				traps[address] = true
			}
		}
	}
	for _, c := range s.coverages {
		if c.program == program {
			for address := range c.unreached {
				traps[address] = true
			}
		}
	}
	return traps
}

// refresh gives a process the traps that it should have.
func (t *Tracer) refresh(p *process) (err error) {
	if p.image == nil && p.wanted() {
		p.image, err = t.openImage(p.pid)
	}
	if p.image != nil {
		err = p.image.set(p.server.traps(p.image.program))
	}
	// A process that is ending has no memory. One that is in an exec is refreshed after that,
	// and one that runs a foreign program is not the one that was meant.
	for _, harmless := range []error{io.EOF, io.ErrUnexpectedEOF, fs.ErrNotExist, unix.ESRCH, errExecuting, wire.ErrUntraceable} {
		if errors.Is(err, harmless) {
			return nil
		}
	}
	if err != nil && !readStatus(p.pid).ended {
		return fmt.Errorf("%w: change the code of process %d: %w", wire.ErrUntraceable, p.pid, err)
	}
	return nil
}

// update brings a server's processes into line with its breakpoints and coverages, and lets them go if it has none.
func (t *Tracer) update(s *Server) error {
	var errs []error
	for _, p := range t.processes {
		if p.server != s {
			continue
		}
		errs = append(errs, t.refresh(p))
		if !p.wanted() {
			t.dismiss(p)
		}
	}
	return errors.Join(errs...)
}

// watch attaches to a server, has add give it a breakpoint or a coverage, and puts the traps in.
func (t *Tracer) watch(s *Server, add func()) error {
	if !s.wanted() {
		if err := t.attach(s); err != nil {
			return err
		}
	}
	add()
	return t.update(s)
}

// Gone ends the breakpoints and coverages of a server that has no process left.
func (s *Server) Gone() {
	for _, b := range s.breakpoints {
		b.progress.Killed = b.killing
		b.finish()
	}
	s.breakpoints, s.coverages = nil, nil
}
