package shaper

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

var peer = netip.MustParseAddr("10.0.0.1")

// bench is a line on a clock that the test moves.
type bench struct {
	line
	now                time.Time
	sent               uint32
	delivered, dropped []uint32
}

func newBench(rules ...wire.Rule) *bench {
	b := &bench{now: time.Unix(0, 0)}
	b.line = line{rng: rand.New(rand.NewPCG(1, 2)), tallies: map[int]*wire.Tally{}, settle: func(p *packet, deliver bool) {
		if deliver {
			b.delivered = append(b.delivered, p.id)
		} else {
			b.dropped = append(b.dropped, p.id)
		}
	}}
	b.arrange(rules, b.now)
	return b
}

func (b *bench) send(size int) {
	p := &packet{id: b.sent, size: size, from: peer, protocol: wire.UDP}
	b.sent++
	p.ahead = b.route(p)
	b.advance(p, b.now)
}

func (b *bench) pass(d time.Duration) {
	b.now = b.now.Add(d)
	b.release(b.now)
}

func (b *bench) want(t *testing.T, when string, delivered, dropped int) {
	t.Helper()
	if len(b.delivered) != delivered || len(b.dropped) != dropped {
		t.Fatalf("%s: %d delivered and %d dropped, want %d and %d", when, len(b.delivered), len(b.dropped), delivered, dropped)
	}
}

func rule(id int, action wire.Action, effect wire.Effect) wire.Rule {
	return wire.Rule{ID: id, From: peer, Action: action, Effect: effect}
}

func TestDelaysAddUp(t *testing.T) {
	b := newBench(rule(1, wire.Delay, wire.Effect{Delay: time.Second}), rule(2, wire.Delay, wire.Effect{Delay: time.Second}))
	b.send(100)
	b.pass(time.Second)
	b.pass(time.Second - 1)
	b.want(t, "just before", 0, 0)
	b.pass(1)
	b.want(t, "after both", 1, 0)
}

func TestHoldOutlastsAMove(t *testing.T) {
	hold := rule(1, wire.Hold, wire.Effect{})
	b := newBench(hold)
	b.send(100)
	hold.From = peer.Next()
	b.arrange([]wire.Rule{hold}, b.now)
	b.pass(time.Hour)
	b.want(t, "after the move", 0, 0)
	b.arrange(nil, b.now)
	b.want(t, "after the heal", 1, 0)
}

func TestThrottleDropsWhatItsBufferCannotHold(t *testing.T) {
	b := newBench(rule(1, wire.Throttle, wire.Effect{Rate: 8000, Delay: time.Second}))
	for range 20 {
		b.send(100)
	}
	b.pass(500 * time.Millisecond)
	b.want(t, "after half a second", 5, 9)
}

func TestOverflowIsCounted(t *testing.T) {
	b := newBench(rule(1, wire.Hold, wire.Effect{}))
	const size, extra = 1 << 15, 5
	for range maxBytes/size + extra {
		b.send(size)
	}
	b.arrange(nil, b.now)
	b.want(t, "after the heal", maxBytes/size, extra)
	if got := *b.tallies[1]; got.Overflowed != extra || got.Dropped != 0 {
		t.Errorf("the tally is %+v", got)
	}
}

func TestEveryPacketIsSettledOnceAndOnlyReorderChangesTheOrder(t *testing.T) {
	all := []wire.Rule{
		rule(1, wire.Delay, wire.Effect{Delay: 50 * time.Millisecond, Jitter: 50 * time.Millisecond}),
		rule(2, wire.Lose, wire.Effect{Chance: 0.3}),
		rule(3, wire.Hold, wire.Effect{}),
		rule(4, wire.Throttle, wire.Effect{Rate: 1e5, Delay: 100 * time.Millisecond}),
		rule(5, wire.Flap, wire.Effect{Down: 30 * time.Millisecond, Up: 70 * time.Millisecond}),
	}
	rapid.Check(t, func(t *rapid.T) {
		rules := rapid.Permutation(all).Draw(t, "rules")
		b := newBench(rules...)
		for len(rules) > 0 {
			for _, gap := range rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "gaps") {
				b.pass(time.Duration(gap) * time.Millisecond)
				b.send(500)
			}
			healed := rapid.IntRange(0, len(rules)-1).Draw(t, "healed")
			rules = slices.Delete(rules, healed, healed+1)
			b.arrange(rules, b.now)
		}
		var counted int64
		for _, tally := range b.tallies {
			counted += tally.Dropped
		}
		settled := slices.Compact(slices.Sorted(slices.Values(slices.Concat(b.delivered, b.dropped))))
		if len(settled) != int(b.sent) || len(b.delivered)+len(b.dropped) != int(b.sent) || counted != int64(len(b.dropped)) || !slices.IsSorted(b.delivered) {
			t.Fatalf("of %d, delivered %v, dropped %v and counted %d", b.sent, b.delivered, b.dropped, counted)
		}
	})
}

func TestParseTakesAnyBytes(t *testing.T) {
	syn := []byte{0x45, 0, 0, 60, 0, 0, 0x40, 0, 64, 6, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2, 0x80, 0, 0x09, 0x4c, 0, 0, 0, 0, 0, 0, 0, 0, 0xa0, 2}
	if p := parse(syn); !p.syn || p.size != 60 || p.source != 0x8000 || p.receipt() != (wire.Probe{Peer: peer, Protocol: wire.TCP, Port: 2380}) {
		t.Errorf("got %+v", p)
	}
	for length := range syn {
		if p := parse(syn[:length]); p.syn {
			t.Errorf("%d bytes were taken for a SYN", length)
		}
	}
}
