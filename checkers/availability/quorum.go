package availability

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/internal/stall"
)

// set holds nodes by their positions in the header. A run has at most 64 slots.
type set uint64

func only(i int) set { return 1 << i }

func (s set) size() int { return bits.OnesCount64(uint64(s)) }

func (s set) all(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

// shape is what can be counted on during some time.
type shape struct {
	// fit are the voters that are certainly up, and voters the most voters there may be.
	fit    set
	voters int
	// reachable are the nodes through which a client should be able to write.
	reachable set
	// cut holds, for each node, those to or from which some traffic is cut.
	cut [64]set
}

// and returns what holds in both shapes.
func (s shape) and(other *shape) shape {
	s.fit, s.reachable, s.voters = s.fit&other.fit, s.reachable&other.reachable, max(s.voters, other.voters)
	for i := range s.cut {
		s.cut[i] |= other.cut[i]
	}
	return s
}

// quorum returns a majority in which each node reaches every other, if clients
// have a way to it.
func (s *shape) quorum() set {
	if s.reachable == 0 {
		return 0
	}
	return s.clique(s.fit, s.voters/2+1)
}

func (s *shape) clique(among set, need int) set {
	if among.size() < need {
		return 0
	}
	worst, most := 0, 0
	for i := range among.all {
		if cuts := (among & s.cut[i]).size(); cuts > most {
			worst, most = i, cuts
		}
	}
	if most == 0 {
		return among
	}
	if found := s.clique(among&^only(worst), need); found != 0 {
		return found
	}
	return s.clique(among&^s.cut[worst], need)
}

// period is a shape that lasts until the next period begins.
type period struct {
	stall.Span
	shape
}

type periods struct {
	nodes []string
	list  []period
}

func (p periods) during(s stall.Span) []period {
	find := func(t time.Duration) int {
		i, _ := slices.BinarySearchFunc(p.list, t, func(p period, t time.Duration) int { return cmp.Compare(p.From, t) })
		return i
	}
	return p.list[max(0, find(s.From+1)-1):find(max(s.From+1, s.To))]
}

// outages lists the stretches of a gap in which one and the same quorum was there.
// Each change of quorum may rightly cost an election, so their times are not added.
func (p periods) outages(gap stall.Span) []outage {
	var found []outage
	list := p.during(gap)
	for i := range list {
		common := list[i].shape
		for _, next := range list[i:] {
			both := common.and(&next.shape)
			quorum := both.quorum()
			if quorum == 0 {
				break
			}
			o := outage{Span: stall.Span{From: list[i].From, To: next.To}.Within(gap), quorum: p.names(quorum), reachable: p.names(both.reachable)}
			// A shorter stretch is worth keeping only if more clients count in it.
			if last := len(found) - 1; last >= 0 && found[last].From == o.From && both.reachable == common.reachable {
				found = found[:last]
			}
			found, common = append(found, o), both
		}
	}
	return found
}

// quorate is how much of a span had a quorum.
func (p periods) quorate(s stall.Span) (sum time.Duration) {
	for _, period := range p.during(s) {
		if period.quorum() != 0 {
			sum += period.Within(s).Length()
		}
	}
	return sum
}

func (p periods) names(s set) []string {
	var names []string
	for i := range s.all {
		names = append(names, p.nodes[i])
	}
	return names
}
