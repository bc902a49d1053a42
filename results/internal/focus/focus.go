// Package focus decides what a page keeps when a run is too big for it: all
// that is close to the evidence, and less and less of what is further away.
package focus

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// near is how close to the evidence nothing is thinned while there is room.
const near = time.Second

// First ranks before anything that Rank returns. It is for the evidence itself.
const First = -2

// Focus holds the moments that matter.
type Focus struct {
	evidence, others []time.Duration
}

// New takes the moments of the evidence, and others that draw some attention,
// such as the start of a fault.
func New(evidence, others []time.Duration) Focus {
	return Focus{slices.Sorted(slices.Values(evidence)), slices.Sorted(slices.Values(others))}
}

// Rank orders things for keeping, lowest first. It is negative near the
// evidence. Elsewhere it grows with distance and is scattered by serial, the
// thing's position among its kind, so that a quiet stretch is sampled, not lost.
func (f Focus) Rank(at time.Duration, serial int) float64 {
	d := distance(f.evidence, at)
	if d < near.Seconds() {
		return d - near.Seconds()
	}
	// Beyond a minute one time is as dull as another.
	d = min(d, near.Seconds()+2*distance(f.others, at), 60)
	return d * Scatter(serial)
}

// Nearest returns the moment of an interval at which to rank it.
func (f Focus) Nearest(from, to time.Duration) time.Duration {
	if i, _ := slices.BinarySearch(f.evidence, from); i < len(f.evidence) {
		return min(f.evidence[i], to)
	}
	return from
}

// Scatter spreads consecutive numbers evenly over (0, 1), as multiples of the
// golden ratio are. Ranking by it samples without randomness.
func Scatter(serial int) float64 {
	_, fraction := math.Modf(float64(serial+1) * math.Phi)
	return fraction
}

// distance is in seconds, and infinite when there are no moments.
func distance(sorted []time.Duration, at time.Duration) float64 {
	d := math.Inf(1)
	i, _ := slices.BinarySearch(sorted, at)
	if i < len(sorted) {
		d = (sorted[i] - at).Seconds()
	}
	if i > 0 {
		d = min(d, (at - sorted[i-1]).Seconds())
	}
	return d
}

// Sieve keeps the lowest-ranked of a stream of items, within a budget of bytes.
type Sieve[T any] struct {
	budget, used int
	cutoff       float64
	added        int
	items        []ranked[T]
}

type ranked[T any] struct {
	item        T
	rank        float64
	size, order int
}

// NewSieve returns an empty sieve.
func NewSieve[T any](budget int) *Sieve[T] {
	return &Sieve[T]{budget: budget, cutoff: math.Inf(1)}
}

// Wants reports whether an item of this rank has a chance, so that the caller
// need not build the others.
func (s *Sieve[T]) Wants(rank float64) bool { return rank < s.cutoff }

// Add offers an item that takes size bytes.
func (s *Sieve[T]) Add(item T, rank float64, size int) {
	if !s.Wants(rank) {
		return
	}
	s.items = append(s.items, ranked[T]{item, rank, size, s.added})
	s.added++
	s.used += size
	if s.used > 2*s.budget {
		s.trim()
	}
}

// Kept returns the items that fit, in the order in which they came.
func (s *Sieve[T]) Kept() []T {
	s.trim()
	slices.SortFunc(s.items, func(a, b ranked[T]) int { return a.order - b.order })
	kept := make([]T, len(s.items))
	for i, r := range s.items {
		kept[i] = r.item
	}
	return kept
}

// Used is the size of what Kept returned.
func (s *Sieve[T]) Used() int { return s.used }

func (s *Sieve[T]) trim() {
	if s.used <= s.budget {
		return
	}
	slices.SortFunc(s.items, func(a, b ranked[T]) int { return cmp.Or(cmp.Compare(a.rank, b.rank), a.order-b.order) })
	for s.used > s.budget {
		last := s.items[len(s.items)-1]
		s.items, s.used, s.cutoff = s.items[:len(s.items)-1], s.used-last.size, last.rank
	}
}
