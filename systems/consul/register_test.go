package consul

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func TestARefusalIsWrongOnlyAtAnUnchangedIndex(t *testing.T) {
	const before = 7
	for after, wrong := range map[int]bool{before: true, before + 1: false} {
		standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			index := before
			if r.URL.Query().Has("consistent") {
				index = after
			}
			if r.Method == http.MethodPut {
				_, _ = fmt.Fprint(w, "false")
			} else {
				_, _ = fmt.Fprintf(w, `[{"Value": "MQ==", "ModifyIndex": %d}]`, index)
			}
		}))
		t.Cleanup(standIn.Close)
		c := (&adapter{read: "stale"}).Connect(systems.Endpoint{
			Node: history.Identity{Addr: "127.0.0.1"},
			Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "tcp", standIn.Listener.Addr().String())
			},
		}).(*conn)
		_, err := c.CompareAndSet(t.Context(), "k", "1", "2")
		if errors.Is(err, workloads.ErrWronglyRefused) != wrong || workloads.OutcomeOf(err) != history.Fail {
			t.Errorf("refused at index %d, and then at %d: got %v", before, after, err)
		}
		_ = c.Close()
	}
}
