package workloads

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/lock"
	"github.com/sunder-harness/sunder/history"
)

// Locker is a connection that serves the lock workload. Each call sends its
// request at most once. A revision is the store's own count of changes, and is 0
// where the store turned the request down.
type Locker interface {
	// OpenLease starts a short lease or session, which nobody renews. The store
	// promises not to end it within the term, which is 0 if it promises nothing.
	OpenLease(ctx context.Context) (lease string, term time.Duration, err error)
	// Acquire takes the lock if it is free, for as long as the lease lives.
	Acquire(ctx context.Context, lock, lease string) (revision int64, err error)
	// WriteLocked writes the data that the lock guards, if the lease holds the lock.
	WriteLocked(ctx context.Context, lock, lease string) (revision int64, err error)
	// Release ends the lease. When it succeeds, the lease does not hold the lock.
	Release(ctx context.Context, lock, lease string) error
}

// lockCount leaves some locks in use while others wait for a lease to expire.
const lockCount = 3

func lockWorkload() Workload {
	return Workload{
		Name:       lock.Property,
		Doc:        "takes locks under leases and writes under them, also after losing them",
		Properties: []string{lock.Property},
		Operations: []history.Func{history.OpenLease, history.Acquire, history.Write, history.Release},
		Fits:       fits[Locker],
		New:        func() Generator { return locks{} },
		Checker:    func(linearizability.Budget) checkers.Checker { return lock.Checker() },
	}
}

type locks struct{}

func (locks) Client(rng *rand.Rand) func(context.Context, *Session) {
	c := &contender{rng: rng}
	c.next = c.open
	return func(ctx context.Context, s *Session) { c.next(ctx, s) }
}

func (locks) Final(context.Context, *Session) {}

// contender goes through the life of one lease after another, a request a turn.
type contender struct {
	rng         *rand.Rand
	next        func(context.Context, *Session)
	lock, lease string
	granted     bool
	// left is how many more turns the present stage gets.
	left int
}

func (c *contender) open(ctx context.Context, s *Session) {
	op := s.Do(ctx, history.Op{F: history.OpenLease}, func(ctx context.Context, op *history.Op) (err error) {
		op.Lease, op.Term, err = s.Conn.(Locker).OpenLease(ctx)
		return err
	})
	if op.Outcome == history.OK {
		c.lease, c.granted, c.left, c.next = op.Lease, false, 5, c.acquire
	}
}

func (c *contender) acquire(ctx context.Context, s *Session) {
	c.lock = "l" + strconv.Itoa(c.rng.IntN(lockCount))
	op := c.guarded(ctx, s, history.Acquire, s.Conn.(Locker).Acquire)
	c.left--
	switch {
	case op.Outcome == history.OK && !op.Refused:
		c.granted, c.left, c.next = true, 1+c.rng.IntN(3), c.write
		// Now and then a holder overstays, and writes on until it is fenced off.
		if c.rng.IntN(40) == 0 {
			c.left = 1000
		}
	case op.Outcome == history.Unknown || c.left == 0:
		c.next = c.release
	}
}

func (c *contender) write(ctx context.Context, s *Session) {
	op := c.guarded(ctx, s, history.Write, s.Conn.(Locker).WriteLocked)
	c.left--
	if c.left == 0 || op.Refused {
		c.next = c.release
	}
}

// release is tried once. If that fails, the lease runs out.
func (c *contender) release(ctx context.Context, s *Session) {
	s.Do(ctx, history.Op{F: history.Release, Key: c.lock, Lease: c.lease}, func(ctx context.Context, _ *history.Op) error {
		return s.Conn.(Locker).Release(ctx, c.lock, c.lease)
	})
	c.next = c.open
	if c.granted && c.rng.IntN(3) == 0 {
		c.next = c.trespass
	}
}

// trespass is a write that was held up until after its release.
func (c *contender) trespass(ctx context.Context, s *Session) {
	c.guarded(ctx, s, history.Write, s.Conn.(Locker).WriteLocked)
	c.next = c.open
}

func (c *contender) guarded(ctx context.Context, s *Session, f history.Func, send func(ctx context.Context, lock, lease string) (int64, error)) history.Op {
	return s.Do(ctx, history.Op{F: f, Key: c.lock, Lease: c.lease}, func(ctx context.Context, op *history.Op) (err error) {
		op.Revision, err = send(ctx, c.lock, c.lease)
		op.Refused = op.Revision == 0
		return err
	})
}
