//go:build linux

package clustertest

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// Benchmark measures what a node carries under a delay, and what a link that
// has been healed carries beside one that was never touched.
func Benchmark(b *testing.B, runtime cluster.Runtime) {
	Need(b, runtime)
	_, nodes := rig(b, runtime, 2)
	from, to := nodes[0], nodes[1]
	to.startSinks(b)
	to.startServer(b)
	throughput := func(b *testing.B) {
		const mebibytes = 256
		b.SetBytes(mebibytes << 20)
		for b.Loop() {
			from.play(b, "pour", to.at(mainPort).String(), fmt.Sprint(mebibytes))
		}
	}

	b.Run("TCP untouched", throughput)
	const delay, seconds = 100 * time.Millisecond, 3
	id := 0
	for _, rate := range []int{20_000, 50_000, 100_000} {
		b.Run(fmt.Sprintf("delayed at %d a second", rate), func(b *testing.B) {
			var (
				arrived, overflowed int64
				took, late          time.Duration
			)
			spent := to.agentTime(b)
			for b.Loop() {
				id++
				to.setRules(b, cluster.Rule{ID: id, From: from.Addr(), Action: cluster.Delay, Effect: cluster.Effect{Delay: delay}})
				s := stream{from: from, to: to, port: sinkPort, count: seconds * rate, rate: rate, size: 100}
				s.send(b)
				overflowed += to.awaitTally(b, id, s.count).Overflowed
				time.Sleep(delay + moment)
				arrivals := s.await(b, 2)
				arrived += int64(len(arrivals))
				took += arrivals[len(arrivals)-1].Received - arrivals[0].Received
				late = max(late, latencies(arrivals)[len(arrivals)/2])
			}
			b.ReportMetric(float64(arrived)/took.Seconds(), "packets/s")
			b.ReportMetric(float64(overflowed)/float64(b.N), "overflowed/op")
			b.ReportMetric(float64(seconds*rate)-float64(arrived)/float64(b.N), "lost/op")
			// Unlike the others, this figure hardly depends on what else the machine is doing.
			b.ReportMetric(float64((to.agentTime(b)-spent).Microseconds())/float64(arrived), "agent-µs/packet")
			b.ReportMetric(late.Seconds()*1000, "median-ms")
		})
	}
	to.setRules(b)
	b.Run("TCP healed", throughput)
}

// agentTime returns the processor time that the agent has used, in and out of the kernel.
func (n *node) agentTime(t testing.TB) time.Duration {
	const tick = 10 * time.Millisecond
	stat := n.read(t, "/proc/1/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')'):])
	return time.Duration(number(fields[12])+number(fields[13])) * tick
}

// pour takes an address and a number of MiB, which it has echoed.
func pour(args []string) error {
	conn, err := net.Dial("tcp4", args[0])
	if err != nil {
		return err
	}
	go func() {
		mebibyte := make([]byte, 1<<20)
		for range number(args[1]) {
			_, _ = conn.Write(mebibyte)
		}
	}()
	_, err = io.CopyN(io.Discard, conn, int64(number(args[1]))<<20)
	return err
}
