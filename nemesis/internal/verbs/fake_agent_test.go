package verbs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/systems"
)

// fake is a network of agents and the system that runs on them, all in memory.
// Under testing/synctest, a plan of many minutes runs on it in milliseconds.
type fake struct {
	mu     sync.Mutex
	slots  []cluster.Slot
	agents map[string]*fakeAgent
	fakeCluster
	ignoresTerm atomic.Bool
	// deaf makes the agents accept faults and do nothing.
	deaf atomic.Bool
	// loaded is set once a run would have clients.
	loaded atomic.Bool
}

func address(host int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(host)}) }

func newFake(names []string) *fake {
	f := &fake{agents: map[string]*fakeAgent{}, fakeCluster: fakeCluster{refuses: map[string]bool{}}}
	for i, name := range names {
		f.slots = append(f.slots, cluster.Slot{Name: name, Addr: address(i + 1), Dir: "/" + name})
		f.agents[name] = &fakeAgent{fake: f, addr: address(i + 1), states: map[string]cluster.State{}, dirs: map[string]string{}, faults: map[string]bool{}}
	}
	return f
}

func (f *fake) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

func (f *fake) Slots() []cluster.Slot     { return f.slots }
func (*fake) Close(context.Context) error { return nil }

func (*fake) Dial(context.Context, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}

func (*fake) Addresses() cluster.Addresses {
	addresses := cluster.Addresses{Client: address(254)}
	for host := 100; host < 250; host++ {
		addresses.Spare = append(addresses.Spare, address(host))
	}
	return addresses
}

func (f *fake) Connect(_ context.Context, slot cluster.Slot, _ bool, hooks cluster.Hooks) (agent.Agent, error) {
	f.agents[slot.Name].hooks = hooks
	return f.agents[slot.Name], nil
}

func (f *fake) Confirm(context.Context, []agent.Agent, bool) (string, error) {
	if f.deaf.Load() {
		return "", errors.New("a packet passed")
	}
	return "the links follow their rules", nil
}

// leftovers lists the faults that are still in place.
func (f *fake) leftovers() (left []string) {
	defer f.lock()()
	for name, a := range f.agents {
		for fault := range a.faults {
			left = append(left, name+" "+fault)
		}
		if len(a.rules) > 0 {
			left = append(left, name+" rules")
		}
		if slices.Contains(slices.Collect(maps.Values(a.states)), cluster.Paused) {
			left = append(left, name+" pause")
		}
	}
	slices.Sort(left)
	return left
}

type fakeAgent struct {
	*fake
	hooks    cluster.Hooks
	patterns []string
	// self is what the node was last launched as.
	self history.Identity
	// settings holds those of each start.
	settings [][]systems.KeyValue
	addr     netip.Addr
	rules    []cluster.Rule
	states   map[string]cluster.State
	// dirs holds the content of each directory, as one text.
	dirs map[string]string
	// faults holds the skews, the cycles and a full disk.
	faults map[string]bool
	disk   fakeDisk
	names  cluster.Names
	// breakpoints maps an ID to its *fakeBreakpoint.
	breakpoints sync.Map
}

// print has a process write a line.
func (a *fakeAgent) print(process, line string) {
	a.hooks.Log(process, []byte(line))
	for _, pattern := range a.patterns {
		if regexp.MustCompile(pattern).MatchString(line) {
			a.hooks.Match(process, pattern, line)
		}
	}
}

// exit ends a process, if it is there.
func (a *fakeAgent) exit(e cluster.Exit, lastWords ...string) error {
	a.mu.Lock()
	_, running := a.states[e.Process]
	delete(a.states, e.Process)
	a.mu.Unlock()
	if !running {
		return cluster.ErrNotRunning
	}
	for _, line := range lastWords {
		a.print(e.Process, line)
	}
	a.hooks.Exit(e)
	return nil
}

func (a *fakeAgent) Start(_ context.Context, p cluster.Process) error {
	a.mu.Lock()
	a.states[p.Name] = cluster.Running
	if data := "/" + a.self.Node + "/data"; a.dirs[data] == "" {
		a.dirs[data] = "the data of " + a.self.Node
	}
	a.started(a.self)
	a.mu.Unlock()
	a.print(p.Name, p.Name+" has started")
	return nil
}

func (a *fakeAgent) Signal(_ context.Context, process string, sig cluster.Signal) error {
	switch {
	case a.deaf.Load():
		return nil
	case sig == cluster.Kill:
		return a.exit(cluster.Exit{Process: process, Code: -1, Signal: string(sig)})
	case sig == cluster.Term && a.ignoresTerm.Load():
		return nil
	case sig == cluster.Term:
		return a.exit(cluster.Exit{Process: process})
	}
	defer a.lock()()
	if _, running := a.states[process]; !running {
		return cluster.ErrNotRunning
	}
	a.states[process] = map[cluster.Signal]cluster.State{cluster.Stop: cluster.Paused, cluster.Continue: cluster.Running}[sig]
	return nil
}

func (a *fakeAgent) State(_ context.Context, process string) (cluster.State, error) {
	defer a.lock()()
	if state, running := a.states[process]; running {
		return state, nil
	}
	return cluster.Gone, nil
}

func (a *fakeAgent) Watch(_ context.Context, pattern string) error {
	a.patterns = append(a.patterns, pattern)
	return nil
}

func (a *fakeAgent) mark(fault string, inPlace bool) error {
	defer a.lock()()
	a.faults[fault] = true
	if !inPlace {
		delete(a.faults, fault)
	}
	return nil
}

func (a *fakeAgent) BeginCycle(_ context.Context, c cluster.Cycle) error {
	return a.mark(fmt.Sprint("cycle ", c.ID), true)
}

func (a *fakeAgent) EndCycle(_ context.Context, id int) (cluster.Freezes, error) {
	return cluster.Freezes{Count: 1}, a.mark(fmt.Sprint("cycle ", id), false)
}

func (a *fakeAgent) SetSkew(_ context.Context, s cluster.Skew) (time.Duration, error) {
	return s.Offset, a.mark(fmt.Sprint("skew ", s.ID), s.Offset != 0)
}

func (a *fakeAgent) FillDisk(context.Context) (int64, error) {
	return 1 << 20, a.mark("full disk", true)
}
func (a *fakeAgent) FreeDisk(context.Context) error { return a.mark("full disk", false) }

func (a *fakeAgent) RemoveAll(_ context.Context, path string) error {
	defer a.lock()()
	delete(a.dirs, path)
	return nil
}

func (a *fakeAgent) Archive(_ context.Context, dir string, w io.Writer) error {
	a.mu.Lock()
	content, exists := a.dirs[dir]
	a.mu.Unlock()
	if !exists {
		return fs.ErrNotExist
	}
	_, err := io.WriteString(w, content)
	return err
}

func (a *fakeAgent) Extract(_ context.Context, dir string, r io.Reader) error {
	content, err := io.ReadAll(r)
	defer a.lock()()
	a.dirs[dir] = string(content)
	return err
}

func (a *fakeAgent) Inflict(_ context.Context, d cluster.Damage) ([]cluster.Wound, error) {
	defer a.lock()()
	a.dirs[d.Dir] += ", damaged"
	return []cluster.Wound{{File: "log", Offsets: []int64{7}}}, nil
}

func (a *fakeAgent) Addr() netip.Addr {
	defer a.lock()()
	return a.addr
}

func (a *fakeAgent) SetAddress(_ context.Context, addr netip.Addr) error {
	defer a.lock()()
	a.addr = addr
	return nil
}

func (a *fakeAgent) SetRules(_ context.Context, rules []cluster.Rule) error {
	defer a.lock()()
	a.rules = rules
	for _, rule := range rules {
		if err := rule.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (*fakeAgent) Tally(context.Context, int) (cluster.Tally, error) {
	return cluster.Tally{Seen: 1}, nil
}

func (*fakeAgent) Run(context.Context, cluster.Process) (cluster.Output, error) {
	return cluster.Output{}, nil
}

func (*fakeAgent) WriteFile(context.Context, string, []byte, fs.FileMode) error { return nil }
func (*fakeAgent) ReadFile(context.Context, string) ([]byte, error)             { return nil, fs.ErrNotExist }
func (*fakeAgent) SetMachineID(context.Context, string) error                   { return nil }
func (*fakeAgent) Close() error                                                 { return nil }
