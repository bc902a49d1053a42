//go:build linux

package shaper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/florianl/go-nfqueue/v2"
	"github.com/mdlayher/netlink"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// Queue is the number of the netfilter queue that the shaper reads.
	Queue = wire.ProbePort
	// DuplicateMark is put on a packet that the firewall should deliver twice.
	DuplicateMark = 0x73756e64
	// socketBuffer holds the headers that arrive while the agent is not scheduled.
	socketBuffer = 32 << 20
)

// Shaper gives verdicts on this network namespace's queue. It is safe for concurrent use.
type Shaper struct {
	mu sync.Mutex
	// queue is opened for the first shaping rule, so other runs do not need the kernel to have it.
	queue *nfqueue.Nfqueue
	stop  context.CancelFunc
	timer *time.Timer
	line  line
	// receipts are the probes that have met a stage.
	receipts map[wire.Probe]bool
	// overruns is how many of the kernel's drops the tallies have been charged with.
	overruns uint32
}

// New returns a shaper with no rules.
func New() *Shaper {
	s := &Shaper{receipts: map[wire.Probe]bool{}}
	s.line = line{rng: rand.New(rand.NewPCG(rand.Uint64(), 0)), settle: s.settle, tallies: map[int]*wire.Tally{}}
	s.timer = time.AfterFunc(forever, s.wake)
	return s
}

// SetRules replaces the rules, of which it ignores the cuts. What a rule that
// has gone was holding is let go before it returns.
func (s *Shaper) SetRules(rules []wire.Rule) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queue == nil && slices.ContainsFunc(rules, func(r wire.Rule) bool { return r.Action.Shapes() }) {
		if err := s.open(); err != nil {
			return fmt.Errorf("open a netfilter queue (module nfnetlink_queue): %w", err)
		}
	}
	if err := s.chargeOverruns(); err != nil {
		return err
	}
	s.line.arrange(rules, time.Now())
	s.timer.Reset(s.line.next(time.Now()))
	return nil
}

func (s *Shaper) open() error {
	queue, err := nfqueue.Open(&nfqueue.Config{
		NfQueue: Queue, Copymode: nfqueue.NfQnlCopyPacket, MaxPacketLen: headerLength,
		// The line's own bound comes first, since it knows which rule lost a packet.
		MaxQueueLen: 4 * maxPackets,
		// Splitting TCP's large segments would multiply the work by forty.
		Flags: nfqueue.NfQaCfgFlagGSO,
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	err = errors.Join(queue.Con.SetReadBuffer(socketBuffer), queue.SetOption(netlink.NoENOBUFS, true))
	if err == nil {
		// An error on the socket is about one verdict, on a packet that the kernel no longer has.
		err = queue.RegisterWithErrorFunc(ctx, s.admit, func(error) int { return 0 })
	}
	if err != nil {
		stop()
		return errors.Join(err, queue.Close())
	}
	s.queue, s.stop = queue, stop
	return nil
}

// Close drops the packets that still wait. The shaper cannot be used afterwards.
func (s *Shaper) Close() error {
	s.mu.Lock()
	queue, stop := s.queue, s.stop
	s.timer.Stop()
	s.mu.Unlock()
	if queue == nil {
		return nil
	}
	stop()
	return queue.Close()
}

func (s *Shaper) admit(a nfqueue.Attribute) int {
	if a.PacketID == nil || a.Payload == nil {
		return 0
	}
	p := parse(*a.Payload)
	p.id = *a.PacketID
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	p.ahead = s.line.route(&p)
	if len(p.ahead) > 0 && (p.syn || p.source == wire.ProbePort) {
		s.receipts[p.receipt()] = true
	}
	if p.probing() {
		// It goes straight on, so that cuts can be confirmed under any other fault.
		p.ahead = nil
	}
	s.line.release(now)
	s.line.advance(&p, now)
	s.timer.Reset(s.line.next(now))
	return 0
}

func (s *Shaper) wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line.release(time.Now())
	s.timer.Reset(s.line.next(time.Now()))
}

// settle returns when the kernel has acted on the verdict.
func (s *Shaper) settle(p *packet, deliver bool) {
	var err error
	switch {
	case !deliver:
		err = s.queue.SetVerdict(p.id, nfqueue.NfDrop)
	case p.twice:
		err = s.queue.SetVerdictWithOption(p.id, nfqueue.NfAccept, nfqueue.WithMark(DuplicateMark))
	default:
		err = s.queue.SetVerdict(p.id, nfqueue.NfAccept)
	}
	if err != nil && deliver {
		s.charge(1)
	}
}

func (s *Shaper) charge(lost int64) {
	for _, stage := range s.line.stages {
		stage.tally.Overflowed += lost
	}
}

// chargeOverruns counts the packets that the kernel dropped before the agent saw them.
func (s *Shaper) chargeOverruns() error {
	if s.queue == nil {
		return nil
	}
	overruns, err := kernelDrops()
	if err != nil {
		return fmt.Errorf("count the queue's lost packets: %w", err)
	}
	s.charge(int64(overruns - s.overruns))
	s.overruns = overruns
	return nil
}

// Tally returns what the rules with an ID have done so far.
func (s *Shaper) Tally(id int) (wire.Tally, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.chargeOverruns(); err != nil || s.line.tallies[id] == nil {
		return wire.Tally{}, err
	}
	return *s.line.tallies[id], nil
}

// Receipts returns the probes that have met a rule since ClearReceipts. Those
// on the probe port have had their verdict.
func (s *Shaper) Receipts() []wire.Probe {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.receipts))
}

// ClearReceipts forgets the probes seen so far.
func (s *Shaper) ClearReceipts() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.receipts)
}
