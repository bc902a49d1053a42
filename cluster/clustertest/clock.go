//go:build linux

package clustertest

import (
	"encoding/gob"
	"net"
	goruntime "runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

const skewable = goruntime.GOARCH == "amd64"

// reading is what a process's clocks say.
type reading struct {
	// First is the wall clock when the process started, and Uptime is monotonic.
	First, Wall, TimeOfDay, Uptime time.Duration
}

// tellTime answers each connection to a port with a reading.
func tellTime(args []string) error {
	began := time.Now()
	listener, err := net.Listen("tcp4", ":"+args[0])
	if err != nil {
		return err
	}
	go accept(listener, func(conn net.Conn) {
		var day syscall.Timeval
		_ = syscall.Gettimeofday(&day)
		_ = gob.NewEncoder(conn).Encode(reading{time.Duration(began.UnixNano()), wallClock(), time.Duration(day.Nano()), time.Since(began)})
	})
	return idle(nil)
}

// readClock returns a reading, and the true time before and after it.
func (n *node) readClock(t *testing.T, port uint16) (r reading, before, after time.Duration) {
	t.Helper()
	before = wallClock()
	conn, err := n.Dial(t.Context(), n.at(port))
	must(t, err)
	defer discard(conn)
	must(t, gob.NewDecoder(conn).Decode(&r))
	return r, before, wallClock()
}

func (n *node) hasOffset(t *testing.T, port uint16, offset time.Duration) bool {
	t.Helper()
	r, before, after := n.readClock(t, port)
	// The time of day is rounded down to a microsecond.
	return min(r.Wall, r.TimeOfDay+time.Microsecond)-offset >= before && max(r.Wall, r.TimeOfDay)-offset <= after
}

func (n *node) setSkew(t *testing.T, skew cluster.Skew) {
	t.Helper()
	_, err := n.SetSkew(t.Context(), skew)
	must(t, err)
}

func testClock(t *testing.T, runtime cluster.Runtime) {
	_, nodes := rig(t, runtime, 2)
	a, b := nodes[0], nodes[1]
	if !skewable {
		_, err := a.SetSkew(t.Context(), cluster.Skew{Offset: time.Hour})
		wantError(t, err, "only on amd64")
		return
	}
	const ahead, behind = time.Hour + 700*time.Millisecond, -3*time.Hour - 400*time.Millisecond
	began := time.Now()
	server := puppet("server", "time", strconv.Itoa(mainPort))
	a.startReady(t, server)
	b.startReady(t, server)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			a.setSkew(t, cluster.Skew{ID: 1, Offset: ahead})
			test(t)
			equal(t, "the other node has the true time", b.hasOffset(t, mainPort, 0), true)
			drift := time.Now().Round(0).Sub(began) - time.Since(began)
			equal(t, "the host has the true time", drift.Abs() < time.Minute, true)
			a.setSkew(t, cluster.Skew{ID: 1})
			equal(t, "the clock is true after the heal", a.hasOffset(t, mainPort, 0), true)
		})
	}

	run("jump", func(t *testing.T) {
		equal(t, "the clock is ahead", a.hasOffset(t, mainPort, ahead), true)
		r, _, _ := a.readClock(t, mainPort)
		equal(t, "the monotonic clock is left alone", r.Uptime <= time.Since(began), true)
	})

	run("skews add up", func(t *testing.T) {
		a.setSkew(t, cluster.Skew{ID: 2, Offset: behind})
		equal(t, "both hold", a.hasOffset(t, mainPort, ahead+behind), true)
		a.setSkew(t, cluster.Skew{ID: 1})
		equal(t, "the second remains", a.hasOffset(t, mainPort, behind), true)
		a.setSkew(t, cluster.Skew{ID: 2})
	})

	run("across a restart", func(t *testing.T) {
		must(t, a.Signal(t.Context(), "server", cluster.Kill))
		a.awaitExit(t, "server")
		a.locked(func() { delete(a.heard, "server") })
		before := wallClock()
		a.startReady(t, server)
		r, _, after := a.readClock(t, mainPort)
		equal(t, "the very first reading is ahead", r.First-ahead >= before && r.First-ahead <= after, true)
	})

	run("a wrapper's child", func(t *testing.T) {
		a.startReady(t, puppet("wrapper", "parent", "time", strconv.Itoa(otherPort)))
		eventually(t, "the child's clock is ahead", func() bool { return a.hasOffset(t, otherPort, ahead) })
	})

	run("strobe", func(t *testing.T) {
		a.setSkew(t, cluster.Skew{ID: 1, Offset: behind, Period: 50 * time.Millisecond})
		for range 5 {
			eventually(t, "the clock is behind", func() bool { return a.hasOffset(t, mainPort, behind) })
			eventually(t, "the clock is true", func() bool { return a.hasOffset(t, mainPort, 0) })
		}
	})

	run("a pause outlasts a change", func(t *testing.T) {
		must(t, a.Signal(t.Context(), "server", cluster.Stop))
		a.setSkew(t, cluster.Skew{ID: 1})
		a.wantState(t, "server", cluster.Paused)
		must(t, a.Signal(t.Context(), "server", cluster.Continue))
	})

	run("a process that does nothing but read the clock", func(t *testing.T) {
		a.startReady(t, puppet("spinner", "spin"))
		for i := range 20 {
			a.setSkew(t, cluster.Skew{ID: 1, Offset: time.Duration(i%2) * ahead})
		}
		a.wantState(t, "spinner", cluster.Running)
		must(t, a.Signal(t.Context(), "spinner", cluster.Kill))
	})
}

func spin([]string) error {
	go func() {
		for {
			_ = wallClock()
		}
	}()
	return idle(nil)
}
