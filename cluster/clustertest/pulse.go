//go:build linux

package clustertest

import (
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// The sink listens here, and on otherSinkPort for rules that must not reach it.
const (
	sinkPort      = 4004
	otherSinkPort = 4005
)

// arrival is a datagram as the sink saw it. All nodes share one kernel, and so one clock.
type arrival struct {
	Number         int
	Sent, Received time.Duration
}

func wallClock() time.Duration { return time.Duration(time.Now().UnixNano()) }

// pulse takes an address, a count, a rate a second and a size, and sends numbered datagrams.
func pulse(args []string) error {
	conn, err := net.Dial("udp4", args[0])
	if err != nil {
		return err
	}
	count, gap, message := number(args[1]), time.Second/time.Duration(number(args[2])), make([]byte, number(args[3]))
	for i, began := 0, time.Now(); i < count; i++ {
		time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
		binary.BigEndian.PutUint64(message, uint64(i))
		binary.BigEndian.PutUint64(message[8:], uint64(wallClock()))
		if _, err := conn.Write(message); err != nil {
			return err
		}
	}
	return nil
}

// sink notes the datagrams on a port, and hands those since the last time to each TCP connection.
func sink(args []string) error {
	socket, err := net.ListenUDP("udp4", &net.UDPAddr{Port: number(args[0])})
	if err != nil {
		return err
	}
	if err := socket.SetReadBuffer(16 << 20); err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", ":"+args[0])
	if err != nil {
		return err
	}
	var (
		mu       sync.Mutex
		arrivals []arrival
	)
	go accept(listener, func(conn net.Conn) {
		mu.Lock()
		taken := arrivals
		arrivals = nil
		mu.Unlock()
		_ = gob.NewEncoder(conn).Encode(taken)
	})
	fmt.Println("ready")
	for message := make([]byte, 1500); ; {
		if _, err := socket.Read(message); err != nil {
			return err
		}
		a := arrival{int(binary.BigEndian.Uint64(message)), time.Duration(binary.BigEndian.Uint64(message[8:])), wallClock()}
		mu.Lock()
		arrivals = append(arrivals, a)
		mu.Unlock()
	}
}

func (n *node) startSinks(t testing.TB) {
	t.Helper()
	for _, port := range []string{strconv.Itoa(sinkPort), strconv.Itoa(otherSinkPort)} {
		n.startReady(t, puppet("sink"+port, "sink", port))
	}
}

// stream is a run of datagrams to a sink.
type stream struct {
	from, to *node
	port     uint16
	// rate is in datagrams a second, and size in bytes.
	count, rate, size int
}

func (s stream) sender() cluster.Process {
	return puppet("pulse", "pulse", s.to.at(s.port).String(), strconv.Itoa(s.count), strconv.Itoa(s.rate), strconv.Itoa(max(s.size, 16)))
}

func (s stream) send(t testing.TB) {
	t.Helper()
	s.from.play(t, "pulse", s.sender().Args[1:]...)
}

// take returns what has arrived since the last time.
func (s stream) take(t testing.TB) (arrivals []arrival) {
	t.Helper()
	conn, err := s.to.Dial(t.Context(), s.to.at(s.port))
	must(t, err)
	defer discard(conn)
	must(t, gob.NewDecoder(conn).Decode(&arrivals))
	return arrivals
}

// await takes at least so many datagrams.
func (s stream) await(t testing.TB, count int) (arrivals []arrival) {
	t.Helper()
	if !soon(func() bool { arrivals = append(arrivals, s.take(t)...); return len(arrivals) >= count }) {
		t.Fatalf("%d datagrams arrived, and not %d", len(arrivals), count)
	}
	return arrivals
}

// carry sends the stream, all of which must arrive.
func (s stream) carry(t testing.TB) []arrival {
	t.Helper()
	s.send(t)
	return s.await(t, s.count)
}

// latencies are sorted.
func latencies(arrivals []arrival) []time.Duration {
	var all []time.Duration
	for _, a := range arrivals {
		all = append(all, a.Received-a.Sent)
	}
	slices.Sort(all)
	return all
}

// overtaken counts the datagrams that came after a later one.
func overtaken(arrivals []arrival) (count int) {
	highest := -1
	for _, a := range arrivals {
		if a.Number < highest {
			count++
		}
		highest = max(highest, a.Number)
	}
	return count
}

// near measures until the result is within a tolerance of what is wanted. A busy
// machine spoils some measurements, but a wrong effect spoils them all.
func near(t testing.TB, what string, want, tolerance float64, measure func() float64) {
	t.Helper()
	var results []float64
	for range 6 {
		got := measure()
		results = append(results, got)
		if got >= want-tolerance && got <= want+tolerance {
			t.Logf("%s: %.4g, for %.4g", what, got, want)
			return
		}
	}
	t.Errorf("%s: measured %.4g, want %.4g ± %.2g", what, results, want, tolerance)
}
