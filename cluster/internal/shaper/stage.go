package shaper

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// forever outlasts any run.
const forever = 100 * 365 * 24 * time.Hour

// purpose tells stages apart. It leaves out the addresses, so that a stage keeps
// its packets when a peer moves.
type purpose struct {
	id     int
	action wire.Action
	wire.Effect
}

// stage is the rules of one fault.
type stage struct {
	purpose
	rules []wire.Rule
	began time.Time
	tally *wire.Tally
	// last is when the latest packet from each source is due.
	last    map[netip.Addr]time.Time
	retired bool
}

// decide says when a packet that enters now leaves the stage, if it does.
func (s *stage) decide(p *packet, now time.Time, rng *rand.Rand) (due time.Time, dropped bool) {
	switch s.action {
	case wire.Delay:
		jitter := time.Duration(rng.Int64N(2*int64(s.Jitter)+1)) - s.Jitter
		s.last[p.from] = later(now.Add(s.Delay+jitter), s.last[p.from])
		return s.last[p.from], false
	case wire.Throttle:
		start := later(now, s.last[p.from])
		if start.Sub(now) > s.Delay {
			return now, true
		}
		s.last[p.from] = start.Add(time.Duration(p.size) * 8 * time.Second / time.Duration(s.Rate))
		return s.last[p.from], false
	case wire.Lose:
		return now, rng.Float64() < s.Chance
	case wire.Flap:
		return now, now.Sub(s.began)%(s.Down+s.Up) < s.Down
	case wire.Hold:
		return s.began.Add(forever), false
	case wire.Reorder:
		if rng.Float64() < s.Chance {
			return now.Add(s.Delay), false
		}
	case wire.Duplicate:
		if rng.Float64() < s.Chance && !p.twice {
			p.twice = true
			s.tally.Duplicated++
		}
	}
	return now, false
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
