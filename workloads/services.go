package workloads

import (
	"context"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/catalog"
	"github.com/sunder-harness/sunder/internal/pause"
)

// Registry is a connection to an agent that holds services, and copies them to
// a catalog. It serves the services workload. Each call sends its request at most once.
type Registry interface {
	// Register adds or replaces a service, with a health check that passes.
	Register(ctx context.Context, service, version string) error
	// SetHealth and Deregister do nothing if the agent has no such service.
	SetHealth(ctx context.Context, service string, passing bool) error
	Deregister(ctx context.Context, service string) error
	// ReadAgent lists the agent's own services, and tells its name and the longest
	// that it takes, in a healthy cluster, to put a wrong catalog right.
	ReadAgent(ctx context.Context) (services Listing, agent string, syncs time.Duration, err error)
	// ReadCatalog lists the services of all live agents. Unless after is 0, it is a blocking
	// query: it first waits a short while for the index to pass that one.
	ReadCatalog(ctx context.Context, after int64) (services Listing, index int64, err error)
}

// Listing maps "agent/service" to the service's version and health, in any words that are not empty.
type Listing map[string]string

func (l Listing) parts() (parts []history.Part) {
	for _, key := range slices.Sorted(maps.Keys(l)) {
		parts = append(parts, history.Part{F: history.Read, Key: key, Value: l[key]})
	}
	return parts
}

// servicesPerAgent is small, so that a service is often registered again while its removal is under way.
const servicesPerAgent = 4

func servicesWorkload() Workload {
	return Workload{
		Name:       catalog.Workload,
		Doc:        "registers services with health checks on agents, and follows the catalog, which must come to match them",
		Properties: []string{catalog.Property},
		Operations: []history.Func{history.Register, history.SetHealth, history.Deregister, history.ReadCatalog},
		Fits:       fits[Registry],
		New:        func() Generator { return &services{held: map[string]Listing{}} },
		Checker:    func(linearizability.Budget) checkers.Checker { return catalog.Checker() },
	}
}

type services struct {
	versions atomic.Int64

	mu sync.Mutex
	// held is what the closing requests found on each agent.
	held map[string]Listing
	// outsiders names the agents that the cluster owes nothing.
	outsiders []string
}

func (g *services) Client(rng *rand.Rand) func(context.Context, *Session) {
	var index int64
	return func(ctx context.Context, s *Session) {
		conn, service := s.Conn.(Registry), "s"+strconv.Itoa(rng.IntN(servicesPerAgent))
		switch rng.IntN(6) {
		case 0, 1:
			version := "v" + strconv.FormatInt(g.versions.Add(1), 10)
			s.Do(ctx, history.Op{F: history.Register, Key: service, Value: version}, func(ctx context.Context, _ *history.Op) error {
				return conn.Register(ctx, service, version)
			})
		case 2:
			passing := rng.IntN(2) == 0
			s.Do(ctx, history.Op{F: history.SetHealth, Key: service, Value: strconv.FormatBool(passing)}, func(ctx context.Context, _ *history.Op) error {
				return conn.SetHealth(ctx, service, passing)
			})
		case 3:
			s.Do(ctx, history.Op{F: history.Deregister, Key: service}, func(ctx context.Context, _ *history.Op) error { return conn.Deregister(ctx, service) })
		default:
			// The index is taken even if it went back, as after a restore.
			read, _ := readCatalog(ctx, s, index)
			index = read.Revision
		}
	}
}

func readCatalog(ctx context.Context, s *Session, after int64) (read history.Op, listed Listing) {
	read = s.Do(ctx, history.Op{F: history.ReadCatalog, At: after, ReadOnly: true}, func(ctx context.Context, op *history.Op) (err error) {
		listed, op.Revision, err = s.Conn.(Registry).ReadCatalog(ctx, after)
		op.Parts = listed.parts()
		return err
	})
	return read, listed
}

func (g *services) readAgent(ctx context.Context, s *Session) history.Op {
	return s.Do(ctx, history.Op{F: history.ReadAgent}, func(ctx context.Context, op *history.Op) error {
		held, agent, syncs, err := s.Conn.(Registry).ReadAgent(ctx)
		if err != nil {
			return err
		}
		op.Parts, op.Value, op.Term = held.parts(), agent, syncs
		g.mu.Lock()
		defer g.mu.Unlock()
		g.held[agent] = held
		return nil
	})
}

// Final reads the agent's services, and waits for the catalog to match those of all agents.
func (g *services) Final(ctx context.Context, s *Session) {
	// A node that the cluster owes nothing, such as a clone that it refused, need not be in the catalog.
	if s.Patience == 0 {
		g.noteOutsider(ctx, s)
		return
	}
	var agent history.Op
	if !s.insist(ctx, func() history.Op { agent = g.readAgent(ctx, s); return agent }) {
		return
	}
	due := time.Now().Add(max(s.Patience, agent.Term))
	for {
		overdue := time.Now().After(due)
		var listed Listing
		answered := s.insist(ctx, func() (read history.Op) {
			read, listed = readCatalog(ctx, s, 0)
			return read
		})
		if !answered || overdue || g.matches(listed) || pause.For(ctx, agent.Term/100) != nil {
			return
		}
	}
}

// noteOutsider spares the others from waiting for this agent's services to leave the catalog.
func (g *services) noteOutsider(ctx context.Context, s *Session) {
	var agent string
	err := s.send(ctx, func(ctx context.Context) (err error) {
		_, agent, _, err = s.Conn.(Registry).ReadAgent(ctx)
		return err
	})
	if err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.outsiders = append(g.outsiders, agent)
	}
}

func (g *services) matches(listed Listing) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := Listing{}
	for _, services := range g.held {
		maps.Copy(held, services)
	}
	maps.DeleteFunc(listed, func(key, _ string) bool {
		_, read := g.held[path.Dir(key)]
		return !read && slices.Contains(g.outsiders, path.Dir(key))
	})
	return maps.Equal(held, listed)
}
