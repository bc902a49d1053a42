package workloads

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/lease"
	"github.com/sunder-harness/sunder/internal/pause"
)

// Leaser is a connection that serves the lease workload. Each call sends its
// request at most once. A lease has one key, which the store deletes when the lease ends.
type Leaser interface {
	// GrantLease starts a lease. The store promises not to end it within the term,
	// which begins anew with each renewal and each new leader, and should outlast an election.
	GrantLease(ctx context.Context) (lease string, term time.Duration, err error)
	// AttachKey writes the lease's key, and reports false if the lease is gone.
	AttachKey(ctx context.Context, lease string) (alive bool, err error)
	// RenewLease reports false if the lease is gone.
	RenewLease(ctx context.Context, lease string) (alive bool, err error)
	// HasKey reads the lease's key linearizably.
	HasKey(ctx context.Context, lease string) (bool, error)
}

// heldLeases is how many leases a client keeps renewing. It abandons any other at once.
const heldLeases = 2

func leaseWorkload() Workload {
	return Workload{
		Name:       lease.Property,
		Doc:        "renews some leases, which must last, and abandons others, whose keys must go",
		Properties: []string{lease.Property},
		Operations: []history.Func{history.OpenLease, history.Attach, history.Renew, history.Read},
		Fits:       fits[Leaser],
		New:        func() Generator { return &leases{} },
		Checker:    func(linearizability.Budget) checkers.Checker { return lease.Checker() },
	}
}

// leases is what the clients share.
type leases struct {
	mu sync.Mutex
	// alive holds those whose key has not been seen to go, the oldest first.
	alive []string
	// term is the longest that was granted.
	term time.Duration
}

type heldLease struct {
	name    string
	abandon time.Time
}

func (g *leases) Client(rng *rand.Rand) func(context.Context, *Session) {
	var held []heldLease
	return func(ctx context.Context, s *Session) {
		s.atEnd = lastLease{g, s}
		held = slices.DeleteFunc(held, func(l heldLease) bool { return time.Now().After(l.abandon) })
		draw := rng.IntN(8)
		// After an error, renewals are the most urgent.
		if s.Failing() {
			draw = 7
		}
		switch {
		case draw == 0 || len(held) == 0:
			name, term := g.open(ctx, s)
			if name != "" && len(held) < heldLeases {
				held = append(held, heldLease{name, time.Now().Add(2*term + time.Duration(4*rng.Float64()*float64(term)))})
			}
		case draw <= 2:
			if name := g.pick(rng); name != "" {
				g.look(ctx, s, name)
			}
		default:
			next := held[0]
			held = held[1:]
			if g.renew(ctx, s, next.name) {
				held = append(held, next)
			}
		}
	}
}

// open returns a new lease that has its key, or "".
func (g *leases) open(ctx context.Context, s *Session) (name string, term time.Duration) {
	conn := s.Conn.(Leaser)
	granted := s.Do(ctx, history.Op{F: history.OpenLease}, func(ctx context.Context, op *history.Op) (err error) {
		op.Lease, op.Term, err = conn.GrantLease(ctx)
		return err
	})
	if granted.Outcome != history.OK {
		return "", 0
	}
	attached := useLease(ctx, s, history.Op{F: history.Attach, Lease: granted.Lease}, conn.AttachKey)
	if attached.Outcome != history.OK || attached.Refused {
		return "", 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.alive, g.term = append(g.alive, granted.Lease), max(g.term, granted.Term)
	return granted.Lease, granted.Term
}

// pick leans to old leases, so that the expired ones are found faster than new ones are opened.
func (g *leases) pick(rng *rand.Rand) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.alive) == 0 {
		return ""
	}
	return g.alive[rng.IntN(1+rng.IntN(len(g.alive)))]
}

// look reads a lease's key, and forgets the lease if that is gone.
func (g *leases) look(ctx context.Context, s *Session, name string) history.Op {
	read := readLease(ctx, s, name)
	if read.Outcome == history.OK && read.Value == "" {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.alive = slices.DeleteFunc(g.alive, func(other string) bool { return other == name })
	}
	return read
}

// renew reports false once the lease is gone. It reads first, since the checker
// counts a renewal from that read.
func (g *leases) renew(ctx context.Context, s *Session, name string) bool {
	read := g.look(ctx, s, name)
	if read.Outcome != history.OK {
		return true
	}
	if read.Value != "" {
		useLease(ctx, s, history.Op{F: history.Renew, Lease: name, ReadOnly: true}, s.Conn.(Leaser).RenewLease)
	}
	return read.Value != ""
}

// lastLease is what a client does once the cluster has healed.
type lastLease struct {
	*leases
	session *Session
}

// catchUp renews a new lease beyond its first term. Without that, a run that is
// short, or whose leases a restore took, would not show that renewals work.
func (l lastLease) catchUp(ctx context.Context) {
	name, term := l.open(ctx, l.session)
	if name == "" {
		return
	}
	end := time.Now().Add(term)
	for last := false; !last && pause.For(ctx, term/10) == nil; {
		last = time.Now().After(end)
		if !l.renew(ctx, l.session, name) {
			return
		}
	}
}

// Final waits for every lease to expire, now that nobody renews.
func (g *leases) Final(ctx context.Context, s *Session) {
	g.mu.Lock()
	alive, term := slices.Clone(g.alive), g.term
	g.mu.Unlock()
	due := time.Now().Add(max(s.Patience, lease.Grace*term))
	for _, name := range alive {
		for waiting := true; waiting; {
			overdue := time.Now().After(due)
			var read history.Op
			answered := s.insist(ctx, func() history.Op {
				read = readLease(ctx, s, name)
				return read
			})
			waiting = read.Value != "" && !overdue
			if !answered || waiting && pause.For(ctx, term/10) != nil {
				return
			}
		}
	}
}

func readLease(ctx context.Context, s *Session, name string) history.Op {
	return s.Do(ctx, history.Op{F: history.Read, Lease: name}, func(ctx context.Context, op *history.Op) error {
		found, err := s.Conn.(Leaser).HasKey(ctx, name)
		if found {
			op.Value = name
		}
		return err
	})
}

func useLease(ctx context.Context, s *Session, op history.Op, send func(context.Context, string) (bool, error)) history.Op {
	return s.Do(ctx, op, func(ctx context.Context, op *history.Op) error {
		alive, err := send(ctx, op.Lease)
		op.Refused = !alive
		return err
	})
}
