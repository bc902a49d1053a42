//go:build linux

package clustertest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// The ports of the server that startServer starts, and one that nothing listens on.
const (
	mainPort   = 4001
	otherPort  = 4002
	closedPort = 4003
)

// outcome is what comes of sending something to a server.
type outcome string

const (
	answered outcome = "answered"
	refused  outcome = "refused"
	broken   outcome = "broken"
	silent   outcome = "silent"
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return answered
	case errors.Is(err, syscall.ECONNREFUSED):
		return refused
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return broken
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, context.DeadlineExceeded):
		return silent
	}
	return outcome(err.Error())
}

func (o outcome) timeout() time.Duration {
	if o == silent {
		return moment
	}
	return patience
}

// dialer is a network, for a client's connections, or a node, for its own.
type dialer interface {
	Dial(context.Context, netip.AddrPort) (net.Conn, error)
}

func (n *node) at(port uint16) netip.AddrPort { return netip.AddrPortFrom(n.Addr(), port) }

func (n *node) startServer(t testing.TB) {
	t.Helper()
	n.startReady(t, puppet("server", "serve", strconv.Itoa(mainPort), strconv.Itoa(otherPort)))
}

func (n *node) setRules(t testing.TB, rules ...cluster.Rule) {
	t.Helper()
	must(t, n.SetRules(t.Context(), rules))
}

// tryEcho sends a word over a new connection, and waits for it to come back.
func tryEcho(ctx context.Context, from dialer, to netip.AddrPort, timeout time.Duration) outcome {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := from.Dial(ctx, to)
	if err != nil {
		return outcomeOf(err)
	}
	defer discard(conn)
	return outcomeOf(roundTrip(conn, timeout))
}

func roundTrip(conn net.Conn, timeout time.Duration) error {
	sent := rand.Text()
	if err := conn.SetDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, sent); err != nil {
		return err
	}
	got := make([]byte, len(sent))
	if _, err := io.ReadFull(conn, got); err != nil {
		return err
	}
	if string(got) != sent {
		return fmt.Errorf("sent %q, got back %q", sent, got)
	}
	return nil
}

func wantTCP(t testing.TB, from dialer, to netip.AddrPort, want outcome) {
	t.Helper()
	equal(t, "TCP to "+to.String(), tryEcho(t.Context(), from, to, want.timeout()), want)
}

// wantUDP returns the line that the server prints if the datagram gets there.
func wantUDP(t testing.TB, from *node, to netip.AddrPort, want outcome) (receipt string) {
	t.Helper()
	text := rand.Text()
	equal(t, "UDP to "+to.String(), outcome(from.play(t, "datagram", to.String(), text, want.timeout().String())), want)
	return "datagram " + text
}

// holder asks the agent that has an address for its name.
func holder(t testing.TB, from dialer, addr netip.Addr) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	conn, err := from.Dial(ctx, netip.AddrPortFrom(addr, cluster.ProbePort))
	must(t, err)
	defer discard(conn)
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	name, err := io.ReadAll(conn)
	must(t, err)
	return strings.TrimSpace(string(name))
}
