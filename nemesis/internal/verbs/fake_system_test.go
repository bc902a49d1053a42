package verbs_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const fakeDeadline = 10 * time.Second

var fakeSystem = systems.System{
	Name: "fake", Version: "v1.0.0", Kinds: []string{"server"}, Processes: []string{"server", "sidecar"},
	Ports: []uint16{7000}, Learners: true,
	NewID: func(random [16]byte) string { return fmt.Sprintf("%x", random[:4]) },
	Pace:  systems.Pace{ShortFault: time.Second, LongFault: 3 * time.Second, Operation: time.Second, Request: time.Second},
}

// fakeCluster is the fake's system. Like etcd, it is told of a member before
// that starts, and makes no change without a quorum.
type fakeCluster struct {
	members  []history.Member
	leader   string
	term     uint64
	edits    []history.Edit
	keys     map[string]string
	founders []history.Identity
	// refuses holds the requests that it turns down for now.
	refuses map[string]bool
}

func (c *fakeCluster) member(id string) *history.Member {
	if i := slices.IndexFunc(c.members, func(m history.Member) bool { return m.ID == id }); i >= 0 {
		return &c.members[i]
	}
	return nil
}

// started lets a member take a new name.
func (c *fakeCluster) started(id history.Identity) {
	if m := c.member(id.ID); m != nil && id.CloneOf == "" {
		m.Name = id.Name
	}
}

// inQuorum lists the voters that run, and that hear some other node.
func (f *fake) inQuorum() (ids []string) {
	for _, slot := range f.slots {
		a := f.agents[slot.Name]
		m := f.member(a.self.ID)
		cuts := slices.DeleteFunc(slices.Clone(a.rules), func(r cluster.Rule) bool { return r.Action.Shapes() })
		if m != nil && m.Role == history.Voter && a.self.CloneOf == "" && a.states["server"] == cluster.Running && len(cuts) < len(f.slots)-1 {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

// elect keeps the leader while it can, and otherwise takes the next voter in turn.
func (f *fake) elect() {
	able := f.inQuorum()
	voters := slices.DeleteFunc(slices.Clone(f.members), func(m history.Member) bool { return m.Role != history.Voter })
	switch {
	case len(able) <= len(voters)/2:
		f.leader = ""
	case !slices.Contains(able, f.leader):
		f.leader, f.term = able[int(f.term)%len(able)], f.term+1
	}
}

type fakeAdapter struct {
	*fake
	// bare leaves out a handover, so that a leader must be deposed.
	bare bool
}

func (fakeAdapter) Rules() history.Rules {
	// No step's timer falls on the same instant as a poll, which would leave their order to chance.
	const poll = 500*time.Millisecond + time.Microsecond
	return history.Rules{Deadline: fakeDeadline, Window: 2 * time.Second, Poll: poll, Layers: []history.Layer{{Name: "raft", HasLeader: true}}}
}

func (a fakeAdapter) Launch(l systems.Launch) (systems.Setup, error) {
	defer a.lock()()
	a.agents[l.Self.Node].self = l.Self
	a.agents[l.Self.Node].settings = append(a.agents[l.Self.Node].settings, l.Set)
	if a.isRefounded(l) {
		a.found(l.First)
	}
	return systems.Setup{
		Processes: []cluster.Process{{Name: "sidecar"}, {Name: "server"}},
		Ready:     []systems.Ready{{Process: "sidecar", Text: "has started"}},
		Files:     []systems.File{{Path: "config"}}, MachineID: l.Self.ID,
	}, nil
}

func (a fakeAdapter) Connect(e systems.Endpoint) systems.Conn {
	if a.bare {
		return &fakeConn{a.fake, e.Node}
	}
	return handsOver{&fakeConn{a.fake, e.Node}}
}

type fakeConn struct {
	f    *fake
	node history.Identity
}

// ask carries out a request if the node runs. All but a view also need a leader.
func (c *fakeConn) ask(request string, do func()) error {
	f := c.f
	defer f.lock()()
	f.elect()
	var refusal string
	switch {
	case f.agents[c.node.Node].states["server"] != cluster.Running:
		refusal = "no answer"
	case f.member(c.node.ID) == nil || c.node.CloneOf != "":
		refusal = "not a member"
	case f.leader == "" && request != "view":
		refusal = "no leader"
	case f.refuses[request]:
		refusal = "not now"
	default:
		do()
		return nil
	}
	return workloads.Definite(errors.New(refusal))
}

func nothing() {}

func (*fakeConn) Close() error                                     { return nil }
func (c *fakeConn) Serve(context.Context) error                    { return c.ask("serve", nothing) }
func (c *fakeConn) Leave(context.Context) error                    { return c.ask("leave", nothing) }
func (c *fakeConn) Drain(context.Context) error                    { return c.ask("drain", nothing) }
func (c *fakeConn) Defragment(context.Context) error               { return c.ask("defragment", nothing) }
func (c *fakeConn) Compact(context.Context, int64) error           { return c.ask("compact", nothing) }
func (c *fakeConn) ReadyFor(context.Context, string, string) error { return c.ask("prepare", nothing) }

func (*fakeConn) CompareAndSet(context.Context, string, string, string) (string, error) {
	return "", workloads.Definite(errors.ErrUnsupported)
}

func (c *fakeConn) View(context.Context, string) (view history.View, err error) {
	err = c.ask("view", func() { view = history.View{Members: slices.Clone(c.f.members), Leader: c.f.leader, Term: c.f.term} })
	return view, err
}

func (c *fakeConn) Announce(_ context.Context, m history.Member) (string, error) {
	m.Status = history.Alive
	return m.ID, c.ask("announce", func() { c.f.members = append(c.f.members, m) })
}

func (c *fakeConn) Promote(_ context.Context, m history.Member) error {
	return c.ask("promote", func() { c.f.member(m.ID).Role = history.Voter })
}

func (c *fakeConn) Readdress(_ context.Context, m history.Member) error {
	return c.ask("readdress", func() { c.f.member(m.ID).Addr = m.Addr })
}

func (c *fakeConn) Remove(_ context.Context, m history.Member) error {
	return c.ask("remove", func() {
		c.f.members = slices.DeleteFunc(c.f.members, func(other history.Member) bool { return other.ID == m.ID })
	})
}

type handsOver struct{ *fakeConn }

func (c handsOver) MoveLeader(_ context.Context, to history.Member) error {
	return c.ask("hand-over", func() { c.f.leader, c.f.term = to.ID, c.f.term+1 })
}

// Apply makes one revision of each request, which is all that the steps look at.
func (c *fakeConn) Apply(_ context.Context, parts []history.Part) (answer workloads.Answer, err error) {
	err = c.ask("apply", func() {
		answer = workloads.Answer{Revision: int64(len(c.f.edits) + 1), Parts: parts}
		c.f.edits = append(c.f.edits, history.Edit{Revision: answer.Revision, Key: parts[0].Key, Value: parts[0].Value})
	})
	return answer, err
}

func (c *fakeConn) Watch(ctx context.Context, _ string, from int64) (workloads.Stream, int64, error) {
	return &fakeStream{ctx, c, int(max(from-1, 0))}, 0, c.ask("watch", nothing)
}

type fakeStream struct {
	ctx       context.Context
	conn      *fakeConn
	delivered int
}

func (s *fakeStream) Next() (edits []history.Edit, err error) {
	for err == nil && len(edits) == 0 {
		err = errors.Join(pause.For(s.ctx, 100*time.Millisecond), s.conn.ask("view", func() { edits = slices.Clone(s.conn.f.edits[s.delivered:]) }))
	}
	s.delivered += len(edits)
	return edits, err
}
