package shaper

import (
	"container/heap"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Waiting packets take the kernel's memory. These bounds leave room for 20,000
// full packets a second, delayed by 5 s.
const (
	maxPackets = 1 << 17
	maxBytes   = 192 << 20
)

// line leads packets through the stages that they match. It has no clock and does no I/O.
type line struct {
	rng *rand.Rand
	// settle gives a packet its verdict.
	settle func(p *packet, deliver bool)

	stages  []*stage
	waiting waiting
	bytes   int
	turns   uint64
	// tallies outlive their stages, and are kept by rule ID.
	tallies map[int]*wire.Tally
}

// arrange replaces the rules. A stage that stays keeps its state, and one that
// goes hands on its packets at once, in order.
func (l *line) arrange(rules []wire.Rule, now time.Time) {
	old := l.stages
	l.stages = nil
	for _, s := range old {
		s.rules, s.retired = nil, true
	}
	for _, rule := range rules {
		if rule.Action.Shapes() {
			s := l.stageFor(purpose{rule.ID, rule.Action, rule.Effect}, old, now)
			s.rules, s.retired = append(s.rules, rule), false
		}
	}
	for _, p := range l.waiting {
		if p.ahead[0].retired && p.due.After(now) {
			p.due = now
		}
	}
	heap.Init(&l.waiting)
	l.release(now)
}

func (l *line) stageFor(want purpose, old []*stage, now time.Time) *stage {
	same := func(s *stage) bool { return s.purpose == want }
	if i := slices.IndexFunc(l.stages, same); i >= 0 {
		return l.stages[i]
	}
	if l.tallies[want.id] == nil {
		l.tallies[want.id] = &wire.Tally{}
	}
	s := &stage{purpose: want, began: now, tally: l.tallies[want.id], last: map[netip.Addr]time.Time{}}
	if i := slices.IndexFunc(old, same); i >= 0 {
		s = old[i]
	}
	l.stages = append(l.stages, s)
	return s
}

// route lists the stages that a packet matches.
func (l *line) route(p *packet) []*stage {
	var stages []*stage
	for _, s := range l.stages {
		if slices.ContainsFunc(s.rules, p.matches) {
			stages = append(stages, s)
		}
	}
	return stages
}

// advance takes a packet through the stages ahead of it, until one keeps or drops it.
func (l *line) advance(p *packet, now time.Time) {
	for ; len(p.ahead) > 0; p.ahead = p.ahead[1:] {
		s := p.ahead[0]
		if s.retired {
			continue
		}
		s.tally.Seen++
		switch due, dropped := s.decide(p, now, l.rng); {
		case dropped:
			s.tally.Dropped++
			l.settle(p, false)
		case !due.After(now):
			continue
		case len(l.waiting) >= maxPackets || l.bytes+p.size > maxBytes:
			s.tally.Overflowed++
			l.settle(p, false)
		default:
			l.turns++
			l.bytes += p.size
			p.since, p.due, p.turn = now, due, l.turns
			heap.Push(&l.waiting, p)
		}
		return
	}
	l.settle(p, true)
}

// release moves on the packets that are due.
func (l *line) release(now time.Time) {
	for len(l.waiting) > 0 && !l.waiting[0].due.After(now) {
		p := heap.Pop(&l.waiting).(*packet)
		l.bytes -= p.size
		tally := p.ahead[0].tally
		tally.Held++
		tally.Waited += now.Sub(p.since)
		p.ahead = p.ahead[1:]
		l.advance(p, now)
	}
}

// next returns how long it is until a packet is due.
func (l *line) next(now time.Time) time.Duration {
	if len(l.waiting) == 0 {
		return forever
	}
	return l.waiting[0].due.Sub(now)
}
