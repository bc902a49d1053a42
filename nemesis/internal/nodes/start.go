package nodes

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Boot starts the node's processes under its present identity, unless they
// are all running. It ends the node's process faults.
func (nd *Node) Boot(ctx context.Context, step int) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.State()
	if st.Complete() {
		return nil
	}
	if st.Running() {
		if err := nd.terminate(ctx, step, "", cluster.Kill); err != nil {
			return err
		}
	}
	nd.set(func(st *State) { st.faults = nil })
	return nd.startMissing(ctx, step)
}

// startMissing starts the processes that are neither running nor under a fault. That counts as
// a new boot even if other processes kept running, since the node may have lost state that it
// held in memory.
func (nd *Node) startMissing(ctx context.Context, step int) error {
	c := nd.cluster
	// A process has failed meanwhile, and the others are about to be killed.
	if st := nd.State(); st.Running() && st.stopping.given() {
		if err := nd.terminate(ctx, step, "", cluster.Kill); err != nil {
			return err
		}
	}
	nd.allowAnswers()
	setup, err := nd.prepare(ctx)
	if err != nil {
		return fmt.Errorf("start %s: %w", nd.Slot, err)
	}
	var (
		self    history.Identity
		missing []string
	)
	nd.set(func(st *State) {
		st.Boot++
		st.Setup, st.Processes = setup, nil
		for _, p := range setup.Processes {
			st.Processes = append(st.Processes, p.Name)
		}
		missing = st.missing()
		st.live = slices.Concat(st.live, missing)
		st.RestartDue = st.RestartDue && !st.Complete()
		st.DownBy, st.stopping, st.Wiped, st.Halted = 0, permit{}, false, false
		st.adjusted, st.nextSet = len(st.nextSet) > 0, nil
		if st.forced {
			st.forcedAt = c.Log.Now()
		}
		if st.Conn == nil {
			st.Conn = nd.connect(st.Identity)
		}
		// The observer asks a node as soon as it counts as running, and no answer may come before this event.
		self = st.Identity
		c.Log.Append(history.Event{Identity: &self})
	})
	for _, p := range setup.Processes {
		if !slices.Contains(missing, p.Name) {
			continue
		}
		// Once begun, a start is finished even if the run is interrupted, so that
		// the count of live processes stays true.
		if err := nd.spawn(context.WithoutCancel(ctx), p, setup.Ready); err != nil {
			return fmt.Errorf("start %s on %s: %w", p.Name, nd.Slot, err)
		}
	}
	if conn := nd.State().Conn; self.ID == "" && workloads.Has[systems.Identifier](conn) {
		c.background.Go(func() { nd.learnID(self.Boot, conn.(systems.Identifier)) })
	}
	return nil
}

// spawn starts one process. If ready names a log line for it, spawn waits for that line.
func (nd *Node) spawn(ctx context.Context, p cluster.Process, ready []systems.Ready) error {
	ctx, cancel := context.WithTimeout(ctx, 2*signalGrace)
	defer cancel()
	i := slices.IndexFunc(ready, func(r systems.Ready) bool { return r.Process == p.Name })
	if err := nd.Start(ctx, p); err != nil || i < 0 {
		return err
	}
	ok, err := pause.Until(ctx, signalGrace, func() bool {
		st := nd.State()
		return !st.Runs(p.Name) || st.stopping.given() || nd.printed(p.Name, nd.cluster.Redactor.String(ready[i].Text))
	})
	if err == nil && !ok {
		err = fmt.Errorf("it did not print %q within %v", ready[i].Text, signalGrace)
	}
	return err
}

// Program returns the path of one of the system's programs on the node. Any other name stays as it is.
func (nd *Node) Program(name string) string {
	if nd.cluster.Program == nil {
		return name
	}
	return nd.cluster.Program(agent.Node(nd.Agent), name, nd.State().Version)
}

// launch describes the node's next start.
func (nd *Node) launch() systems.Launch {
	c, st := nd.cluster, nd.State()
	l := systems.Launch{
		Self: st.Identity, Founder: st.Founder, First: c.firstNodes(), Replaces: st.Replaces, Forced: st.forced, Set: st.nextSet,
		DataDir: nd.DataDir(), ConfigDir: nd.ConfigDir(),
		Program: nd.Program,
	}
	for _, first := range l.First {
		if c.roleOf(first.Kind) == history.Voter {
			l.Founders++
		}
	}
	for _, other := range c.All {
		if peer := other.State(); peer.IsMember() || peer.Membership == Lost {
			peer.Addr = peer.KnownAddr
			l.Members = append(l.Members, peer.Identity)
		}
	}
	return l
}

// connect returns a connection that goes through the node's own agent.
func (nd *Node) connect(id history.Identity) systems.Conn {
	c := nd.cluster
	return c.Adapter.Connect(systems.Endpoint{Node: id, Dial: nd.Dial, Run: nd.Run, Abort: c.Abort, Names: c.Names})
}

// prepare asks the adapter how to start the node, and writes its files.
func (nd *Node) prepare(ctx context.Context) (systems.Setup, error) {
	c := nd.cluster
	if err := c.publishNames(ctx); err != nil {
		return systems.Setup{}, err
	}
	setup, err := c.Adapter.Launch(nd.launch())
	if err != nil {
		return setup, err
	}
	if err := nd.WriteFiles(ctx, setup.Files); err != nil {
		return setup, err
	}
	if setup.MachineID != "" {
		err = nd.SetMachineID(ctx, setup.MachineID)
	}
	return setup, err
}

// learnID asks a node for the ID that the system gave it, until it answers or exits.
func (nd *Node) learnID(boot int, identifier systems.Identifier) {
	c := nd.cluster
	for pause.For(c.life, 100*time.Millisecond) == nil {
		if st := nd.State(); st.Boot != boot || !st.Running() {
			return
		}
		ctx, cancel := context.WithTimeout(c.life, c.System.Pace.Request)
		id, err := identifier.Identify(ctx)
		cancel()
		if err != nil {
			continue
		}
		nd.set(func(st *State) {
			if st.Boot == boot && st.Running() {
				st.ID, st.onRoster.ID = id, id
				c.Log.Append(history.Event{Identity: new(st.Identity)})
			}
		})
		return
	}
}
