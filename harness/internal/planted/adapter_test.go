package planted_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/fleet"
	"github.com/sunder-harness/sunder/workloads"
)

const raft, gossip = "raft", "gossip"

// standIn describes the stand-in to sunder. Its timers are short, since its nodes agree at once.
func standIn(h *hub) systems.System {
	self, err := os.Executable()
	must(err)
	return systems.System{
		Name: "stand-in", Version: "v1.0.0", Kinds: []string{"server"}, Ports: []uint16{port},
		Programs:  []systems.Program{{Name: "server", Command: self}},
		Workloads: []workloads.Workload{unitsWorkload()},
		NewID:     func(random [16]byte) string { return fmt.Sprintf("%x", random[:4]) },
		Pace:      systems.Pace{TimeLimit: 2 * time.Second, ShortFault: time.Second, LongFault: time.Second, Operation: time.Second, Request: 2 * time.Second, Rate: 100},
		Configure: func(systems.Config) (systems.Adapter, error) { return adapter{h}, nil },
	}
}

type adapter struct{ hub *hub }

func (adapter) Rules() history.Rules {
	return history.Rules{
		Deadline: 4 * time.Second, Window: 1500 * time.Millisecond, Poll: 200 * time.Millisecond, Patience: 250 * time.Millisecond,
		Layers: []history.Layer{{Name: raft, HasLeader: true}, {Name: gossip, KeepsDead: true}}, ServingAdmits: true,
	}
}

func (a adapter) Launch(l systems.Launch) (systems.Setup, error) {
	// The boot that is about to begin has not been counted yet.
	l.Self.Boot++
	greeting, err := json.Marshal(hello{l.Self, l.DataDir, l.Forced})
	args := []string{nodeRole, a.hub.socket, string(greeting)}
	return systems.Setup{Processes: []cluster.Process{{Name: "server", Path: l.Program("server"), Args: args}}}, err
}

func (adapter) Connect(e systems.Endpoint) systems.Conn { return &conn{e, e.HTTP(port)} }

type conn struct {
	endpoint systems.Endpoint
	http     *systems.HTTP
}

func (c *conn) ask(ctx context.Context, r request) (answer response, err error) {
	body, err := json.Marshal(r)
	must(err)
	body, err = c.http.Do(ctx, http.MethodPost, "/", nil, body)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	switch {
	case answer.Error != "":
		err = workloads.Definite(errors.New(answer.Error))
	case answer.Compacted:
		err = &workloads.CompactedError{Oldest: answer.Number}
	}
	return answer, err
}

func (c *conn) tell(ctx context.Context, r request) error {
	_, err := c.ask(ctx, r)
	return err
}

func (c *conn) Close() error {
	c.http.Close()
	return nil
}

func (c *conn) Serve(ctx context.Context) error { return c.tell(ctx, request{F: "serve"}) }

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	answer, err := c.ask(ctx, request{F: "view", Layer: layer})
	return answer.View, err
}

func (c *conn) Remove(ctx context.Context, m history.Member) error {
	return c.tell(ctx, request{F: "remove", Key: m.ID})
}

func (c *conn) Mark(ctx context.Context, mark string) error {
	return c.tell(ctx, request{F: "write", Key: markKey, Value: mark})
}

func (c *conn) Digest(ctx context.Context, mark string) (history.Replica, error) {
	answer, err := c.ask(ctx, request{F: "digest"})
	return history.Replica{Point: "mark " + mark, Digest: answer.Value}, err
}

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	answer, err := c.ask(ctx, request{F: "read", Key: key})
	return answer.Value, err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	return c.tell(ctx, request{F: "write", Key: key, Value: value})
}

func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	switch answer, err := c.ask(ctx, request{F: "cas", Key: key, Old: old, Value: value}); {
	case !answer.Refused:
		return old, err
	case answer.Value == old:
		return old, workloads.ErrWronglyRefused
	default:
		return answer.Value, nil
	}
}

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	return c.tell(ctx, request{F: "add", Key: set, Number: element})
}

func (c *conn) Elements(ctx context.Context, set string) ([]int64, error) {
	answer, err := c.ask(ctx, request{F: "elements", Key: set})
	return answer.Elements, err
}

func (c *conn) Transact(ctx context.Context, ops []workloads.ListOp) ([][]int64, error) {
	answer, err := c.ask(ctx, request{F: "transact", Ops: ops})
	return answer.Lists, err
}

func (c *conn) OpenLease(ctx context.Context) (string, time.Duration, error) {
	answer, err := c.ask(ctx, request{F: "lease"})
	return answer.Value, leaseTerm, err
}

func (c *conn) Acquire(ctx context.Context, lock, lease string) (int64, error) {
	answer, err := c.ask(ctx, request{F: "acquire", Key: lock, Lease: lease})
	return answer.Number, err
}

func (c *conn) WriteLocked(ctx context.Context, lock, lease string) (int64, error) {
	answer, err := c.ask(ctx, request{F: "guarded", Key: lock, Lease: lease})
	return answer.Number, err
}

func (c *conn) Release(ctx context.Context, lock, lease string) error {
	return c.tell(ctx, request{F: "release", Key: lock, Lease: lease})
}

func (c *conn) Apply(ctx context.Context, parts []history.Part) (workloads.Answer, error) {
	answer, err := c.ask(ctx, request{F: "apply", Parts: parts})
	return answer.Answer, err
}

func (c *conn) Compact(ctx context.Context, revision int64) error {
	return c.tell(ctx, request{F: "compact", Number: revision})
}

func (c *conn) Defragment(ctx context.Context) error { return c.tell(ctx, request{F: "defragment"}) }

func (c *conn) Watch(ctx context.Context, prefix string, from int64) (workloads.Stream, int64, error) {
	answer, err := c.ask(ctx, request{F: "watch", Key: prefix, Number: from})
	s := &stream{}
	s.next = func() ([]history.Edit, error) {
		for {
			got, err := c.ask(ctx, request{F: "next", Number: answer.Number, Progress: s.asked.Swap(false)})
			if err != nil || len(got.Edits) > 0 || got.Progress > 0 {
				s.progress = got.Progress
				return got.Edits, err
			}
			if err := pause.For(ctx, 100*time.Millisecond); err != nil {
				return nil, err
			}
		}
	}
	return s, answer.Answer.Revision, err
}

type stream struct {
	next     func() ([]history.Edit, error)
	asked    atomic.Bool
	progress int64
}

func (s *stream) Next() ([]history.Edit, error) { return s.next() }
func (s *stream) RequestProgress()              { s.asked.Store(true) }
func (s *stream) Progress() int64               { return s.progress }

// unitsWorkload is fleet's own, with fleet's own client.
func unitsWorkload() workloads.Workload {
	system := fleet.System()
	client, err := system.Configure(systems.Config{})
	must(err)
	w := system.Workloads[0]
	newGenerator := w.New
	w.Fits = func(io.Closer) bool { return true }
	w.New = func() workloads.Generator { return asFleet{newGenerator(), client} }
	return w
}

type asFleet struct {
	workloads.Generator
	client systems.Adapter
}

func (f asFleet) reconnect(s *workloads.Session) *workloads.Session {
	if c, ours := s.Conn.(*conn); ours {
		s.Conn = f.client.Connect(c.endpoint)
	}
	return s
}

func (f asFleet) Client(rng *rand.Rand) func(context.Context, *workloads.Session) {
	turn := f.Generator.Client(rng)
	return func(ctx context.Context, s *workloads.Session) { turn(ctx, f.reconnect(s)) }
}

func (f asFleet) Final(ctx context.Context, s *workloads.Session) {
	f.Generator.Final(ctx, f.reconnect(s))
}
