package scylla_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/scylla"
	"github.com/sunder-harness/sunder/workloads"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configure takes settings as the harness does, the adapter's own and the rest.
func configure(topology, group0 string, extra ...systems.KeyValue) (systems.Adapter, error) {
	return scylla.System().Configure(systems.Config{Own: map[string]string{"topology": topology, "group0": group0}, Extra: extra})
}

// connect returns a connection whose every dial is made by dial.
func connect(t *testing.T, dial func(context.Context) (net.Conn, error)) systems.Conn {
	t.Helper()
	adapter, err := configure("default", "true")
	check(t, err)
	const addr = "127.0.0.2"
	conn := adapter.Connect(systems.Endpoint{
		Node: history.Identity{Node: "n1", Addr: addr, Version: "v6.2.3"},
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if to.Addr().String() != addr {
				t.Errorf("dialed %v, which is not the node", to)
			}
			return dial(ctx)
		},
	})
	t.Cleanup(func() { check(t, conn.Close()) })
	return conn
}

func dialTo(l net.Listener) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", l.Addr().String())
	}
}

// standInForWrites is a CQL server that takes a register's writes, and ends each as told.
func standInForWrites(t *testing.T, end func() error) workloads.Register {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		_ = serveCQL(l, func(text string) (cqlStatement, error) {
			if text == localStatement {
				return localRow(), nil
			}
			return cqlStatement{
				takes: []cqlColumn{{"value", typeText}, {"name", typeText}},
				gives: []cqlColumn{{"[applied]", typeBoolean}, {"blank", typeText}},
				run:   func(cqlRequest) ([]cqlRow, error) { return []cqlRow{{{1}, nil}}, end() },
			}, nil
		})
	}()
	return connect(t, dialTo(l)).(workloads.Register)
}

func TestAWriteIsSentOnceAndFailsOnlyIfPaxosNeverBegan(t *testing.T) {
	for name, c := range map[string]struct {
		answer error
		want   history.Outcome
	}{
		"applied":               {nil, history.OK},
		"unavailable at SERIAL": {unavailable(levelSerial), history.Fail},
		"unavailable at QUORUM": {unavailable(levelQuorum), history.Unknown},
		"time-out":              {cqlError{codeWriteTimeout, "timed out", frame{}.short(levelSerial).int(1).int(2).text("CAS")}, history.Unknown},
		"server error":          {errors.New("out of memory"), history.Unknown},
		"lost connection":       {errHangUp, history.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			var sent atomic.Int32
			err := standInForWrites(t, func() error {
				sent.Add(1)
				return c.answer
			}).Write(t.Context(), "k", "1")
			if got := workloads.OutcomeOf(err); got != c.want || sent.Load() != 1 {
				t.Errorf("got %s (%v) after %d requests, want %s after one", got, err, sent.Load(), c.want)
			}
		})
	}
}

func TestALostConnectionIsOpenedAgain(t *testing.T) {
	var sent atomic.Int32
	register := standInForWrites(t, func() error {
		if sent.Add(1) == 1 {
			return errHangUp
		}
		return nil
	})
	// The driver notices the loss in its own time, so some writes go nowhere.
	var err error
	for range 10000 {
		if err = register.Write(t.Context(), "k", "1"); err == nil {
			break
		}
		time.Sleep(time.Millisecond)
	}
	if err != nil || sent.Load() != 2 {
		t.Errorf("the server got %d writes, want 2; the last error is %v", sent.Load(), err)
	}
}

func TestAWriteWithoutASessionFails(t *testing.T) {
	// This listener accepts nothing, so the driver's greeting is never answered.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = silent.Close() }()
	for name, dial := range map[string]func(context.Context) (net.Conn, error){
		"refused":    func(context.Context) (net.Conn, error) { return nil, errors.New("connection refused") },
		"unanswered": dialTo(silent),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err := connect(t, dial).(workloads.Register).Write(ctx, "k", "1")
		cancel()
		if got := workloads.OutcomeOf(err); got != history.Fail {
			t.Errorf("%s: got %s (%v), want a failure", name, got, err)
		}
	}
}
