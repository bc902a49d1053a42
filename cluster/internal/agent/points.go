//go:build linux

package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/tracer"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/symbols"
)

// points keeps the controller's breakpoints and coverages by ID, under the reaper's lock.
type points struct {
	*launcher
	breakpoints map[int]*tracer.Breakpoint
	coverages   map[int]*tracer.Coverage
}

func newPoints(l *launcher) *points {
	return &points{launcher: l, breakpoints: map[int]*tracer.Breakpoint{}, coverages: map[int]*tracer.Coverage{}}
}

func (p *points) arm(spec wire.Breakpoint) (string, error) {
	if spec.ID == 0 || spec.Process == "" || spec.Nth < 0 || spec.Hold < 0 {
		return "", fmt.Errorf("a breakpoint needs an ID and a server, and no negative count or hold: %+v", spec)
	}
	if err := tracer.Supported(); err != nil {
		return "", err
	}
	// Tables are read without the lock, since that is slow.
	program, point, unresolved := resolve(p.programsOf(spec.Process), spec)

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.breakpoints[spec.ID] != nil {
		return "", fmt.Errorf("breakpoint %d is armed already", spec.ID)
	}
	b, c := tracer.NewBreakpoint(spec), p.running(spec.Process)
	switch {
	case c == nil && !spec.NextStart:
		return "", fmt.Errorf("set a breakpoint in %s: %w", spec.Process, wire.ErrNotRunning)
	// The program of a server that has never run, or that a script starts, is not known yet.
	case c == nil && (unresolved == nil || errors.Is(unresolved, errNoProgram)):
		p.awaited[spec.Process] = append(p.awaited[spec.Process], b)
	case unresolved != nil:
		return "", unresolved
	default:
		if err := b.Bind(program); err != nil {
			return "", err
		}
		if err := p.tracer.Arm(c.traced, b); err != nil {
			return "", err
		}
	}
	p.breakpoints[spec.ID] = b
	return cmp.Or(point.Name, spec.Point), nil
}

var errNoProgram = fmt.Errorf("%w: the server runs no program that names its functions", wire.ErrUntraceable)

// resolve returns the first of some programs that has a point, or else why the very first has not.
func resolve(programs []*tracer.Program, spec wire.Breakpoint) (*tracer.Program, symbols.Point, error) {
	var first error
	for _, program := range programs {
		point, err := program.Resolve(spec)
		if err == nil {
			return program, point, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, symbols.Point{}, cmp.Or(first, errNoProgram)
}

// programsOf returns the programs that a server runs or was last started with.
// Those with more functions come first, which puts the server before its wrappers.
func (p *points) programsOf(server string) []*tracer.Program {
	p.mu.Lock()
	started := p.paths[server]
	var t tree
	if c := p.running(server); c != nil {
		t, _ = p.treeOf(c)
	}
	p.mu.Unlock()

	var programs []*tracer.Program
	// A server with a listener runs the agent's own program for its first moments.
	own, _ := p.tracer.Open("/proc/self/exe")
	if program, err := p.tracer.Open(started); err == nil {
		programs = append(programs, program)
	}
	for _, pid := range t.pids() {
		program, err := p.tracer.Open(fmt.Sprintf("/proc/%d/exe", pid))
		if err == nil && program != own && !slices.Contains(programs, program) {
			programs = append(programs, program)
		}
	}
	sizes := map[*tracer.Program]int{}
	for _, program := range programs {
		if table, err := program.Symbols(); err == nil {
			sizes[program] = len(table.Functions())
		}
	}
	slices.SortStableFunc(programs, func(a, b *tracer.Program) int { return sizes[b] - sizes[a] })
	return slices.DeleteFunc(programs, func(program *tracer.Program) bool { return sizes[program] == 0 })
}

// running returns the server with a name, or nil if it is down or dying. It needs the reaper's lock.
func (r *reaper) running(server string) *child {
	for _, c := range r.children {
		if c.server == server && server != "" && !c.exited && !c.killed.Load() {
			return c
		}
	}
	return nil
}

// thenStop extends the preparation of a child, which may be nil, so that the child stops before its first instruction.
func thenStop(prepare func(pid int) error) func(pid int) error {
	return func(pid int) error {
		if prepare != nil {
			if err := prepare(pid); err != nil {
				return err
			}
		}
		return syscall.Kill(pid, syscall.SIGSTOP)
	}
}

// armAwaited arms the breakpoints that have waited for a child that thenStop has
// stopped, and continues it. It needs the reaper's lock.
func (r *reaper) armAwaited(c *child) {
	for _, b := range r.awaited[c.server] {
		// If this is a wrapper, the tracer tries each program that it leads to.
		if program, err := r.tracer.Open(r.paths[c.server]); err == nil {
			_ = b.Bind(program)
		}
		// The breakpoint keeps the error for the controller.
		_ = r.tracer.Arm(c.traced, b)
	}
	delete(r.awaited, c.server)
	_ = r.send(c, syscall.SIGCONT)
}

func (p *points) await(ctx context.Context, m wire.Milestone) (wire.Progress, error) {
	p.mu.Lock()
	b := p.breakpoints[m.ID]
	p.mu.Unlock()
	if b == nil {
		return wire.Progress{}, fmt.Errorf("there is no breakpoint %d", m.ID)
	}
	return p.progressAt(ctx, b, m.Stage)
}

func (p *points) progressAt(ctx context.Context, b *tracer.Breakpoint, stage wire.Stage) (wire.Progress, error) {
	if stage != wire.Armed {
		select {
		case <-b.At(stage):
		case <-ctx.Done():
			return wire.Progress{}, ctx.Err()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return b.Progress()
}

// disarm does nothing if there is no such breakpoint.
func (p *points) disarm(ctx context.Context, id int) (wire.Progress, error) {
	b := p.withdraw(id)
	if b == nil {
		return wire.Progress{}, nil
	}
	return p.progressAt(ctx, b, wire.Over)
}

func (p *points) withdraw(id int) *tracer.Breakpoint {
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.breakpoints[id]
	if b == nil {
		return nil
	}
	delete(p.breakpoints, id)
	for server, awaited := range p.awaited {
		p.awaited[server] = slices.DeleteFunc(awaited, func(other *tracer.Breakpoint) bool { return other == b })
	}
	p.tracer.Disarm(b)
	return b
}

func (p *points) beginCoverage(spec wire.Coverage) (int, error) {
	if err := tracer.Supported(); err != nil {
		return 0, err
	}
	programs := p.programsOf(spec.Process)
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.running(spec.Process)
	switch {
	case p.coverages[spec.ID] != nil:
		return 0, fmt.Errorf("coverage %d has begun already", spec.ID)
	case c == nil:
		return 0, fmt.Errorf("watch the functions of %s: %w", spec.Process, wire.ErrNotRunning)
	case len(programs) == 0:
		return 0, errNoProgram
	}
	table, err := programs[0].Symbols()
	if err != nil {
		return 0, err
	}
	coverage, watched, err := p.tracer.Cover(c.traced, programs[0], table.Functions())
	if err == nil {
		p.coverages[spec.ID] = coverage
	}
	return watched, err
}

// endCoverage does nothing if there is no such coverage.
func (p *points) endCoverage(id int) ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	coverage := p.coverages[id]
	if coverage == nil {
		return nil, nil
	}
	delete(p.coverages, id)
	return p.tracer.Uncover(coverage), nil
}

func (p *points) list(name string) ([]string, error) {
	path, err := find(name, p.dir, p.env)
	if err != nil {
		return nil, err
	}
	program, err := p.tracer.Open(path)
	if err != nil {
		return nil, err
	}
	table, err := program.Symbols()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range table.Functions() {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names, nil
}

// clear ends every breakpoint and coverage.
func (p *points) clear() {
	p.mu.Lock()
	breakpoints, coverages := slices.Collect(maps.Keys(p.breakpoints)), slices.Collect(maps.Keys(p.coverages))
	p.mu.Unlock()
	for _, id := range breakpoints {
		p.withdraw(id)
	}
	for _, id := range coverages {
		_, _ = p.endCoverage(id)
	}
}
