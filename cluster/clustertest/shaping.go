//go:build linux

package clustertest

import (
	"bytes"
	"crypto/rand"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// prompt bounds the quickest of many datagrams on a link that nothing delays.
const prompt = 20 * time.Millisecond

// testShaping measures each action on a stream of datagrams, and then its undoing.
func testShaping(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 3)
	a, b, c := nodes[0], nodes[1], nodes[2]
	a.startSinks(t)
	b.startSinks(t)
	b.startServer(t)
	id := 0
	rule := func(action cluster.Action, effect cluster.Effect) cluster.Rule {
		id++
		return cluster.Rule{ID: id, From: a.Addr(), Action: action, Effect: effect}
	}
	flow := func(count, rate int) stream { return stream{from: a, to: b, port: sinkPort, count: count, rate: rate} }
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			test(t)
			b.setRules(t)
			wantSummary(t, nodes, "links: 0 cut, 6 open")
			wantClean(t, a, b)
		})
	}

	run("delay", func(t *testing.T) {
		const delay = 200 * time.Millisecond
		r := rule(cluster.Delay, cluster.Effect{Delay: delay})
		r.Ports, r.Protocol = []uint16{sinkPort}, cluster.UDP
		b.setRules(t, r)
		wantSummary(t, nodes, "links: 0 cut, 6 open; 1 shaped")
		near(t, "the median delay in seconds", delay.Seconds(), delay.Seconds()/10, func() float64 {
			arrivals := flow(100, 200).carry(t)
			equal(t, "datagrams out of order", overtaken(arrivals), 0)
			equal(t, "none is early", latencies(arrivals)[0] >= delay, true)
			return latencies(arrivals)[50].Seconds()
		})
		for what, s := range map[string]stream{
			"another port": {from: a, to: b, port: otherSinkPort}, "another peer": {from: c, to: b, port: sinkPort}, "the way back": {from: b, to: a, port: sinkPort},
		} {
			s.count, s.rate = 50, 200
			equal(t, what+" is prompt", latencies(s.carry(t))[0] < prompt, true)
		}
	})

	run("jitter", func(t *testing.T) {
		b.setRules(t, rule(cluster.Delay, cluster.Effect{Delay: 100 * time.Millisecond, Jitter: 20 * time.Millisecond}))
		// The quartiles of an even spread are half its width apart.
		near(t, "the spread between quartiles in seconds", 0.02, 0.01, func() float64 {
			arrivals := flow(60, 30).carry(t)
			equal(t, "datagrams out of order", overtaken(arrivals), 0)
			all := latencies(arrivals)
			equal(t, "none is early", all[0] >= 80*time.Millisecond, true)
			return (all[45] - all[15]).Seconds()
		})
	})

	// Five standard deviations are exceeded once in a million tries.
	const trials, chance = 2000, 0.3
	samplingError := 5 * math.Sqrt(chance*(1-chance)/trials)

	run("loss", func(t *testing.T) {
		near(t, "the share lost", chance, samplingError, func() float64 {
			r := rule(cluster.Lose, cluster.Effect{Chance: chance})
			b.setRules(t, r)
			flow(trials, 4000).send(t)
			tally := b.awaitTally(t, r.ID, trials)
			arrived := len(flow(0, 0).await(t, int(tally.Seen-tally.Dropped)))
			equal(t, "the datagrams that are counted as lost", tally.Dropped+tally.Overflowed, int64(trials-arrived))
			return 1 - float64(arrived)/trials
		})
	})

	run("duplication", func(t *testing.T) {
		near(t, "the share duplicated", chance, samplingError, func() float64 {
			r := rule(cluster.Duplicate, cluster.Effect{Chance: chance})
			b.setRules(t, r)
			flow(trials, 4000).send(t)
			tally := b.awaitTally(t, r.ID, trials)
			copies, twice := map[int]int{}, 0
			for _, arrival := range flow(0, 0).await(t, int(tally.Seen+tally.Duplicated)) {
				copies[arrival.Number]++
				twice += copies[arrival.Number] - 1
			}
			equal(t, "the duplicates that are counted", tally.Duplicated, int64(twice))
			return float64(twice) / trials
		})
		b.setRules(t, rule(cluster.Duplicate, cluster.Effect{Chance: 1}), rule(cluster.Drop, cluster.Effect{}))
		wantUDP(t, a, b.at(mainPort), silent)
	})

	run("reordering", func(t *testing.T) {
		b.setRules(t, rule(cluster.Reorder, cluster.Effect{Chance: chance, Delay: 50 * time.Millisecond}))
		near(t, "the share overtaken", chance, samplingError, func() float64 {
			return float64(overtaken(flow(trials, 4000).carry(t))) / trials
		})
	})

	run("bandwidth", func(t *testing.T) {
		const rate, headers = 1e6, 28
		near(t, "bits a second", rate, rate/10, func() float64 {
			r := rule(cluster.Throttle, cluster.Effect{Rate: rate, Delay: time.Second})
			b.setRules(t, r)
			s := flow(400, 1000)
			s.size = 1000
			s.send(t)
			tally := b.awaitTally(t, r.ID, s.count)
			arrivals := s.await(t, int(tally.Seen-tally.Dropped))
			took := arrivals[len(arrivals)-1].Received - arrivals[0].Received
			return float64((len(arrivals)-1)*(s.size+headers)*8) / took.Seconds()
		})
	})

	run("flapping", func(t *testing.T) {
		near(t, "the share of time down", 0.75, 0.1, func() float64 {
			r := rule(cluster.Flap, cluster.Effect{Down: 300 * time.Millisecond, Up: 100 * time.Millisecond})
			b.setRules(t, r)
			flow(800, 500).send(t)
			tally := b.awaitTally(t, r.ID, 800)
			arrivals, outages := flow(0, 0).await(t, int(tally.Seen-tally.Dropped)), 0
			for i := 1; i < len(arrivals); i++ {
				outages += min(1, arrivals[i].Number-arrivals[i-1].Number-1)
			}
			equal(t, "the losses come in a few outages", outages <= 8, true)
			return 1 - float64(len(arrivals))/800
		})
	})

	run("hold and release", func(t *testing.T) {
		r, s := rule(cluster.Hold, cluster.Effect{}), flow(100, 1000)
		b.setRules(t, r)
		s.send(t)
		b.awaitTally(t, r.ID, s.count)
		// Other rules may come and go meanwhile.
		b.setRules(t, rule(cluster.Delay, cluster.Effect{Delay: time.Millisecond}), r)
		time.Sleep(moment)
		equal(t, "datagrams that arrive while held", len(s.take(t)), 0)
		b.setRules(t)
		equal(t, "datagrams out of order", overtaken(s.await(t, s.count)), 0)
	})

	run("clients", func(t *testing.T) {
		r := rule(cluster.Hold, cluster.Effect{})
		r.From, r.Ports = network.Addresses().Client, []uint16{mainPort}
		b.setRules(t, r)
		summary, err := cluster.ConfirmClient(t.Context(), network, handles(nodes))
		must(t, err)
		equal(t, "the summary", summary, "links: 0 cut, 3 open; 1 shaped")
		wantTCP(t, network, b.at(mainPort), silent)
		wantTCP(t, network, b.at(otherPort), answered)
		wantTCP(t, a, b.at(mainPort), answered)
		b.setRules(t)
		wantTCP(t, network, b.at(mainPort), answered)
	})

	run("more than the kernel may queue is counted", func(t *testing.T) {
		const count = 70_000
		r := rule(cluster.Hold, cluster.Effect{})
		b.setRules(t, r)
		// They go to the sink that no later test reads.
		stream{from: a, to: b, port: otherSinkPort, count: count, rate: 30_000}.send(t)
		tally := b.awaitTally(t, r.ID, count)
		equal(t, "datagrams held or lost", tally.Seen+tally.Overflowed, count)
	})

	run("TCP stays whole", func(t *testing.T) {
		b.setRules(t,
			rule(cluster.Lose, cluster.Effect{Chance: 0.05}), rule(cluster.Duplicate, cluster.Effect{Chance: 0.2}),
			rule(cluster.Reorder, cluster.Effect{Chance: 0.2, Delay: 5 * time.Millisecond}))
		conn, err := a.Dial(t.Context(), b.at(mainPort))
		must(t, err)
		defer discard(conn)
		must(t, conn.SetDeadline(time.Now().Add(patience)))
		sent, got := make([]byte, 1<<20), make([]byte, 1<<20)
		_, _ = rand.Read(sent)
		go func() { _, _ = conn.Write(sent) }()
		_, err = io.ReadFull(conn, got)
		must(t, err)
		equal(t, "the echo is what was sent", bytes.Equal(got, sent), true)
	})

	run("a lost rule is noticed", func(t *testing.T) {
		b.setRules(t, rule(cluster.Hold, cluster.Effect{}))
		b.play(t, "sabotage")
		_, err := cluster.Confirm(t.Context(), handles(nodes))
		wantError(t, err, "should be shaped")
	})
}

// testOverlap heals a delay and a cut in either order, after the sender has moved under both.
func testOverlap(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 2)
	a, b := nodes[0], nodes[1]
	b.startSinks(t)
	const delay = 100 * time.Millisecond
	s := stream{from: a, to: b, port: sinkPort, count: 20, rate: 200}
	set := func(t *testing.T, actions ...cluster.Action) {
		var rules []cluster.Rule
		for _, action := range actions {
			rules = append(rules, cluster.Rule{From: a.Addr(), Action: action, Effect: cluster.Effect{Delay: delay}})
		}
		b.setRules(t, rules...)
	}
	wantCut := func(t *testing.T) {
		s.send(t)
		time.Sleep(delay + moment)
		equal(t, "datagrams that cross the cut", len(s.take(t)), 0)
	}
	for i, last := range []cluster.Action{cluster.Delay, cluster.Drop} {
		t.Run(string(last)+" is healed last", func(t *testing.T) {
			set(t, cluster.Delay, cluster.Drop)
			must(t, a.SetAddress(t.Context(), network.Addresses().Spare[i]))
			set(t, cluster.Delay, cluster.Drop)
			wantSummary(t, nodes, "links: 1 cut, 1 open; 1 shaped")
			wantCut(t)
			if set(t, last); last == cluster.Drop {
				wantCut(t)
			} else {
				equal(t, "the delay remains", latencies(s.carry(t))[0] >= delay, true)
			}
			set(t)
			wantSummary(t, nodes, "links: 0 cut, 2 open")
			wantClean(t, a, b)
		})
	}
}

// awaitTally waits until the rules with an ID have accounted for so many packets.
func (n *node) awaitTally(t testing.TB, id, count int) (tally cluster.Tally) {
	t.Helper()
	eventually(t, "every packet is counted", func() bool {
		var err error
		tally, err = n.Tally(t.Context(), id)
		must(t, err)
		return tally.Seen+tally.Overflowed >= int64(count)
	})
	return tally
}

// wantClean checks that datagrams arrive once each, in order and promptly, and never leave the kernel.
func wantClean(t testing.TB, from, to *node) {
	t.Helper()
	// The eighth field numbers the packets that the kernel has ever queued.
	queued := func() string { return strings.Fields(to.read(t, "/proc/net/netfilter/nfnetlink_queue"))[7] }
	before := queued()
	s := stream{from: from, to: to, port: sinkPort, count: 50, rate: 500}
	arrivals := s.carry(t)
	equal(t, "datagrams after the heal", len(arrivals), s.count)
	equal(t, "datagrams out of order after the heal", overtaken(arrivals), 0)
	equal(t, "the link is prompt after the heal", latencies(arrivals)[0] < prompt, true)
	equal(t, "packets queued so far", queued(), before)
}
