package workloads_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// A storeStandIn serves every built-in workload correctly, from memory. Its
// connection is what fails.
type storeStandIn struct {
	rng *rand.Rand
	// refused and lost are the shares of requests that are turned down, and that
	// get no answer. Half of the latter take effect.
	refused, lost float64
	// heedsCancel has Apply return no answer once its context has ended.
	heedsCancel bool
	// outcomes has what each request should be logged as, and changed whether it changed data.
	outcomes []history.Outcome
	changed  []bool

	// mu is for the watches, which read on goroutines of their own.
	mu        sync.Mutex
	edits     []history.Edit
	revision  int64
	compacted int64
	sets      map[string][]int64
	leases    int
	services  workloads.Listing
	// expiries holds when each lease of the lease workload ends.
	expiries map[string]time.Time
}

// serve runs a request, or loses it.
func (s *storeStandIn) serve(effect func() error) (err error) {
	time.Sleep(time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	before, outcome := s.revision, history.OK
	switch draw := s.rng.Float64(); {
	case draw < s.refused:
		outcome, err = history.Fail, workloads.Definite(errors.New("no leader"))
	case draw < s.refused+s.lost:
		if s.rng.IntN(2) == 0 {
			_ = effect() // its answer is lost
		}
		outcome, err = history.Unknown, io.ErrUnexpectedEOF
	default:
		err = effect()
	}
	s.outcomes, s.changed = append(s.outcomes, outcome), append(s.changed, s.revision > before)
	return err
}

func (*storeStandIn) Close() error { return nil }

// at returns the last edit of a key up to a revision, or the zero edit if the key is absent.
func (s *storeStandIn) at(key string, revision int64) history.Edit {
	for _, e := range slices.Backward(s.edits) {
		if e.Key == key && e.Revision <= revision {
			if e.Value == "" {
				break
			}
			return e
		}
	}
	return history.Edit{}
}

func (s *storeStandIn) get(key string) string { return s.at(key, s.revision).Value }

func (s *storeStandIn) put(key, value string) int64 {
	s.revision++
	s.edits = append(s.edits, history.Edit{Revision: s.revision, Key: key, Value: value})
	return s.revision
}

// do is serve for a request that cannot go wrong by itself.
func (s *storeStandIn) do(effect func()) error {
	return s.serve(func() error {
		effect()
		return nil
	})
}

func (s *storeStandIn) Read(_ context.Context, key string) (value string, err error) {
	err = s.do(func() { value = s.get(key) })
	return value, err
}

func (s *storeStandIn) Write(_ context.Context, key, value string) error {
	return s.do(func() { s.put(key, value) })
}

func (s *storeStandIn) CompareAndSet(_ context.Context, key, old, value string) (found string, err error) {
	err = s.do(func() {
		if found = s.get(key); found == old {
			s.put(key, value)
		}
	})
	return found, err
}

func (s *storeStandIn) Add(_ context.Context, set string, element int64) error {
	return s.do(func() { s.add(set, element) })
}

func (s *storeStandIn) add(set string, element int64) {
	s.revision++
	s.sets[set] = append(s.sets[set], element)
}

func (s *storeStandIn) Elements(_ context.Context, set string) (elements []int64, err error) {
	err = s.do(func() { elements = slices.Clone(s.sets[set]) })
	return elements, err
}

func (s *storeStandIn) Transact(_ context.Context, ops []workloads.ListOp) (reads [][]int64, err error) {
	err = s.do(func() {
		for _, op := range ops {
			if op.Append {
				s.add(op.Key, op.Element)
			} else {
				reads = append(reads, slices.Clone(s.sets[op.Key]))
			}
		}
	})
	return reads, err
}

// OpenLease promises no term. A lease ends when twenty more have been opened.
func (s *storeStandIn) OpenLease(context.Context) (lease string, _ time.Duration, err error) {
	err = s.do(func() {
		s.leases++
		lease = strconv.Itoa(s.leases)
	})
	return lease, 0, err
}

func (s *storeStandIn) holder(lock string) string {
	if n, _ := strconv.Atoi(s.get(lock)); n > 0 && n+20 > s.leases {
		return s.get(lock)
	}
	return ""
}

func (s *storeStandIn) putIfHeldBy(holder, lock, key, value string) (revision int64, err error) {
	err = s.do(func() {
		if s.holder(lock) == holder {
			revision = s.put(key, value)
		}
	})
	return revision, err
}

func (s *storeStandIn) Acquire(_ context.Context, lock, lease string) (int64, error) {
	return s.putIfHeldBy("", lock, lock, lease)
}

func (s *storeStandIn) WriteLocked(_ context.Context, lock, lease string) (int64, error) {
	return s.putIfHeldBy(lease, lock, "data", lease)
}

func (s *storeStandIn) Release(_ context.Context, lock, lease string) error {
	_, err := s.putIfHeldBy(lease, lock, lock, "")
	return err
}

const standInTerm = 100 * time.Millisecond

func (s *storeStandIn) GrantLease(context.Context) (lease string, _ time.Duration, err error) {
	err = s.do(func() {
		lease = strconv.Itoa(len(s.expiries))
		s.expiries[lease] = time.Now().Add(standInTerm)
	})
	return lease, standInTerm, err
}

func (s *storeStandIn) ifAlive(lease string, effect func()) (alive bool, err error) {
	err = s.do(func() {
		alive = time.Now().Before(s.expiries[lease])
		if alive {
			effect()
		}
	})
	return alive, err
}

func (s *storeStandIn) AttachKey(_ context.Context, lease string) (bool, error) {
	return s.ifAlive(lease, func() { s.revision++ })
}

func (s *storeStandIn) RenewLease(_ context.Context, lease string) (bool, error) {
	return s.ifAlive(lease, func() { s.expiries[lease] = time.Now().Add(standInTerm) })
}

func (s *storeStandIn) HasKey(_ context.Context, lease string) (bool, error) {
	return s.ifAlive(lease, func() {})
}

func (s *storeStandIn) AddUser(_ context.Context, user string) error {
	return s.do(func() { s.put(user, "role") })
}

func (s *storeStandIn) RevokeRole(_ context.Context, user string) error {
	return s.do(func() { s.put(user, "") })
}

func (s *storeStandIn) ReadAs(_ context.Context, user, owner string) (allowed bool, err error) {
	err = s.do(func() { allowed = user == owner && s.get(user) != "" })
	return allowed, err
}

func (s *storeStandIn) WriteAs(ctx context.Context, user, owner string) (bool, error) {
	return s.ReadAs(ctx, user, owner)
}

func (s *storeStandIn) Register(_ context.Context, service, version string) error {
	return s.do(func() { s.services["n1/"+service] = version })
}

func (s *storeStandIn) SetHealth(context.Context, string, bool) error { return s.do(func() {}) }

func (s *storeStandIn) Deregister(_ context.Context, service string) error {
	return s.do(func() { delete(s.services, "n1/"+service) })
}

func (s *storeStandIn) ReadAgent(ctx context.Context) (workloads.Listing, string, time.Duration, error) {
	held, _, err := s.ReadCatalog(ctx, 0)
	return held, "n1", time.Second, err
}

func (s *storeStandIn) ReadCatalog(context.Context, int64) (listed workloads.Listing, index int64, err error) {
	err = s.do(func() { listed, index = maps.Clone(s.services), int64(len(s.outcomes)) })
	return listed, index, err
}

func (s *storeStandIn) Apply(ctx context.Context, parts []history.Part) (workloads.Answer, error) {
	a := workloads.Answer{Parts: slices.Clone(parts)}
	err := s.serve(func() error {
		a.Revision = s.revision
		if p := parts[0]; p.F == history.Check && s.get(p.Key) != p.Value {
			a.Refused, a.Found = true, s.get(p.Key)
			return nil
		}
		if slices.ContainsFunc(parts, func(p history.Part) bool { return p.At != 0 && p.At < s.compacted }) {
			return &workloads.CompactedError{}
		}
		for i := range a.Parts {
			switch p := &a.Parts[i]; {
			case p.F == history.Read && p.At != 0:
				p.Value, p.Written = s.at(p.Key, p.At).Value, s.at(p.Key, p.At).Revision
			case p.F == history.Read:
				p.Value, p.Written = s.get(p.Key), s.at(p.Key, s.revision).Revision
			case p.F == history.Write, p.F == history.Delete && s.get(p.Key) != "":
				a.Revision, p.Deleted = s.revision+1, p.F == history.Delete
				s.edits = append(s.edits, history.Edit{Revision: a.Revision, Key: p.Key, Value: p.Value})
			}
		}
		s.revision = a.Revision
		return nil
	})
	if s.heedsCancel && ctx.Err() != nil {
		return workloads.Answer{}, ctx.Err()
	}
	return a, err
}

func (s *storeStandIn) Compact(_ context.Context, revision int64) error {
	return s.do(func() { s.compacted = max(s.compacted, revision) })
}

func (s *storeStandIn) Defragment(context.Context) error { return s.do(func() {}) }

func (s *storeStandIn) Watch(ctx context.Context, prefix string, from int64) (workloads.Stream, int64, error) {
	w := &watchStandIn{store: s, ended: ctx.Done(), prefix: prefix, next: from}
	var revision int64
	err := s.do(func() {
		if revision = s.revision; from == 0 {
			w.next = revision + 1
		}
	})
	return w, revision, err
}

type watchStandIn struct {
	store  *storeStandIn
	ended  <-chan struct{}
	prefix string
	next   int64
}

func (w *watchStandIn) Next() (edits []history.Edit, err error) {
	// Polls fall between the requests, so that a seed always gives one history.
	for len(edits) == 0 && err == nil {
		select {
		case <-w.ended:
			return nil, io.EOF
		case <-time.After(time.Until(time.Now().Truncate(time.Millisecond).Add(3 * time.Millisecond / 2))):
			edits, err = w.poll()
		}
	}
	return edits, err
}

func (w *watchStandIn) poll() (edits []history.Edit, _ error) {
	s := w.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.next < s.compacted {
		return nil, &workloads.CompactedError{Oldest: s.compacted}
	}
	for _, e := range s.edits {
		if e.Revision >= w.next && strings.HasPrefix(e.Key, w.prefix) {
			edits = append(edits, e)
		}
	}
	w.next = max(w.next, s.revision+1)
	return edits, nil
}
