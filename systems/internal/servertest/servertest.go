// Package servertest makes stand-ins for a node, on loopback, for the tests of adapters.
package servertest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"syscall"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// Answer is what a stand-in says to one HTTP request.
type Answer struct {
	Status int
	Body   string
}

// HangUp closes the connection after the request has been read.
var HangUp = Answer{}

// At returns a node all of whose ports lead to a listener.
func At(l net.Listener) systems.Endpoint {
	return node(func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", l.Addr().String())
	})
}

func node(dial func(context.Context, netip.AddrPort) (net.Conn, error)) systems.Endpoint {
	return systems.Endpoint{Node: history.Identity{Addr: "127.0.0.1"}, Dial: dial}
}

// Down returns a node that refuses every connection.
func Down() systems.Endpoint {
	return node(func(context.Context, netip.AddrPort) (net.Conn, error) { return nil, syscall.ECONNREFUSED })
}

// HTTP returns a node that gives the answers in turn, or that is down if there are
// none. The test fails unless it gets exactly one request for each, which is how
// a request that was sent twice shows.
func HTTP(t *testing.T, answers ...Answer) systems.Endpoint {
	t.Helper()
	if len(answers) == 0 {
		return Down()
	}
	var (
		mu    sync.Mutex
		asked []string
	)
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		mu.Lock()
		asked = append(asked, r.Method+" "+r.RequestURI)
		n := len(asked)
		mu.Unlock()
		if n > len(answers) || answers[n-1] == HangUp {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(answers[n-1].Status)
		_, _ = io.WriteString(w, answers[n-1].Body)
	}))
	t.Cleanup(func() {
		s.Close()
		if len(asked) != len(answers) {
			t.Errorf("the node got %q, want %d requests", asked, len(answers))
		}
	})
	return At(s.Listener)
}
