//go:build linux

package tracer

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/symbols"
)

// Breakpoint is a wire.Breakpoint at work.
type Breakpoint struct {
	spec wire.Breakpoint
	// program is nil until one has been found that has the point.
	program   *Program
	addresses []uint64
	server    *Server

	progress wire.Progress
	failure  error
	// holding is closed when the hold begins or no longer can, and over at the last stage.
	holding, over chan struct{}

	// The rest describes the hold.
	who     runner
	where   uint64
	began   time.Time
	timer   *time.Timer
	killing bool
}

// NewBreakpoint returns a breakpoint that is not yet armed.
func NewBreakpoint(spec wire.Breakpoint) *Breakpoint {
	return &Breakpoint{spec: spec, progress: wire.Progress{Point: spec.Point}, holding: make(chan struct{}), over: make(chan struct{})}
}

// Resolve finds a breakpoint's point in the program. It needs no lock.
func (p *Program) Resolve(spec wire.Breakpoint) (symbols.Point, error) {
	table, err := p.Symbols()
	if err != nil {
		return symbols.Point{}, err
	}
	moment := symbols.Entry
	if spec.Return {
		moment = symbols.Return
	}
	point, err := table.Resolve(spec.Point, moment)
	if err != nil {
		return point, fmt.Errorf("%w: %w", wire.ErrUnknownPoint, err)
	}
	return point, nil
}

// Bind ties the breakpoint to a program, unless it has one. A breakpoint that is
// armed without a program takes the first that its server executes and that has the point.
func (b *Breakpoint) Bind(program *Program) error {
	if b.program != nil {
		return nil
	}
	point, err := program.Resolve(b.spec)
	if err != nil {
		return err
	}
	return b.bindAt(program, point)
}

func (b *Breakpoint) bindAt(program *Program, point symbols.Point) error {
	for _, address := range point.Addrs {
		if err := program.displace(address); err != nil {
			return fmt.Errorf("%w at %s: %w", wire.ErrUntraceable, point.Name, err)
		}
	}
	b.program, b.addresses, b.progress.Point = program, point.Addrs, point.Name
	return nil
}

// BindOwn ties a breakpoint to an instruction of the running program, without reading its tables.
func (t *Tracer) BindOwn(b *Breakpoint, pc uintptr) error {
	program, bias, err := t.locate(os.Getpid())
	if err != nil {
		return err
	}
	return b.bindAt(program, symbols.Point{Name: b.spec.Point, Addrs: []uint64{uint64(pc) - bias}})
}

// Progress also returns the error that kept the breakpoint from being armed, if any.
func (b *Breakpoint) Progress() (wire.Progress, error) { return b.progress, b.failure }

// At returns a channel that is closed from a stage on, which is Holding or Over. It needs no lock.
func (b *Breakpoint) At(stage wire.Stage) <-chan struct{} {
	if stage == wire.Holding {
		return b.holding
	}
	return b.over
}

// Arm puts a breakpoint into a server. If that fails, the breakpoint is over.
func (t *Tracer) Arm(s *Server, b *Breakpoint) error {
	t.do(func() {
		b.server = s
		b.failure = t.watch(s, func() { s.breakpoints = append(s.breakpoints, b) })
		if b.failure != nil {
			t.disarm(b)
		}
	})
	return b.failure
}

// Disarm ends a breakpoint. One that has killed is over only when its server is gone.
func (t *Tracer) Disarm(b *Breakpoint) { t.do(func() { t.disarm(b) }) }

func (t *Tracer) disarm(b *Breakpoint) {
	if b.progress.Stage == wire.Over || b.killing {
		return
	}
	b.finish()
	if s := b.server; s != nil {
		s.breakpoints = slices.DeleteFunc(s.breakpoints, func(other *Breakpoint) bool { return other == b })
		// Memory that could be written before can be written again, unless its process is ending.
		_ = t.update(s)
	}
}

func (b *Breakpoint) finish() {
	if !b.progress.Reached {
		close(b.holding)
	} else if !b.killing {
		b.progress.Held = time.Since(b.began)
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	b.progress.Stage = wire.Over
	close(b.over)
}

// watches reports whether the breakpoint needs a trap at a place.
func (b *Breakpoint) watches(at place) bool {
	if b.progress.Reached {
		return at == place{b.program, b.where}
	}
	_, found := slices.BinarySearch(b.addresses, at.address)
	return found && at.program == b.program
}

// holds reports whether a runner must stay at a trap, and begins a hold that is due.
func (t *Tracer) holds(s *Server, at place, who runner) bool {
	if slices.ContainsFunc(s.breakpoints, func(b *Breakpoint) bool { return b.progress.Reached && b.who == who && b.watches(at) }) {
		return true
	}
	for _, b := range s.breakpoints {
		if b.progress.Reached || !b.watches(at) || b.progress.Hits+1 < b.spec.Nth {
			continue
		}
		b.who, b.where, b.began = who, at.address, time.Now()
		b.progress.Stage, b.progress.Reached = wire.Holding, true
		b.progress.Hits++
		close(b.holding)
		if b.spec.Hold > 0 {
			b.timer = t.after(b.spec.Hold, func() { t.endHold(b) })
		} else {
			t.endHold(b)
		}
		return true
	}
	return false
}

func (t *Tracer) endHold(b *Breakpoint) {
	if !b.spec.Kill || b.progress.Stage == wire.Over {
		t.disarm(b)
		return
	}
	// The trap stays, so the runner gets no further whenever the kill reaches it.
	b.killing, b.progress.Held = true, time.Since(b.began)
	b.server.Kill(b.spec.ID)
}
