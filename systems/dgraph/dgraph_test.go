package dgraph

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func commandLine(version, kind string, flags ...systems.KeyValue) (string, error) {
	setup, err := (&adapter{flags: flags}).Launch(systems.Launch{
		Self:    history.Identity{Node: "n1", Kind: kind, ID: "7", Addr: "10.0.0.1", Version: version},
		Members: []history.Identity{{Node: "n2", Kind: zero, Addr: "10.0.0.2"}},
		DataDir: "/d", Program: func(name string) string { return name },
	})
	if err != nil {
		return "", err
	}
	return strings.Join(setup.Processes[0].Args, " "), nil
}

func TestFlagsFollowTheVersion(t *testing.T) {
	const (
		serverFlags = " --my=10.0.0.1:7080 --zero=10.0.0.2:5080 --postings=/d/p --wal=/d/w "
		zeroFlags   = "zero --my=10.0.0.1:5080 --replicas=63 --wal=/d/zw --peer=10.0.0.2:5080 "
	)
	for _, c := range []struct{ version, kind, want string }{
		{"v1.0.4", server, "server" + serverFlags + "--memory_mb=1024 --idx=7"},
		{"v1.0.7", server, "server" + serverFlags + "--lru_mb=1024 --idx=7"},
		{"v1.0.18", server, "alpha" + serverFlags + "--lru_mb=1024 --idx=7"},
		{"v20.11.0", server, "alpha" + serverFlags + "--idx=7 --telemetry=false --enable_sentry=false"},
		{"v25.4.0", server, "alpha" + serverFlags + "--tmp=/d/t --raft=idx=7 --telemetry=reports=false; sentry=false"},
		{"v1.0.7", zero, zeroFlags + "--idx=7"},
		{"v1.0.8", zero, zeroFlags + "--idx=7 --telemetry=false"},
		{"v21.03.0", zero, zeroFlags + "--raft=idx=7 --telemetry=reports=false; sentry=false"},
	} {
		if got, err := commandLine(c.version, c.kind); got != c.want || err != nil {
			t.Errorf("a %s of %s starts with\n%s (%v), want\n%s", c.kind, c.version, got, err, c.want)
		}
	}
	if _, err := commandLine("v20.03.0", server); err == nil {
		t.Error("a version whose crash reports cannot be turned off was started")
	}
}

func TestSettingsReachOneKind(t *testing.T) {
	for kind, want := range map[string]string{server: "--idx=7 --sc=5", zero: "--idx=7 --rebalance_interval=1m"} {
		got, err := commandLine("v1.0.7", kind, systems.KeyValue{Key: "sc", Value: "5"}, systems.KeyValue{Key: "zero.rebalance_interval", Value: "1m"})
		if !strings.HasSuffix(got, want) || err != nil {
			t.Errorf("a %s starts with %s (%v), want it to end in %s", kind, got, err, want)
		}
	}
}

// standInServer gives one answer to everything, and records what it was asked.
func standInServer(t *testing.T, version, reply string) (*conn, *[]string) {
	var asked []string
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers := r.Header.Get("Content-Type") + r.Header.Get("X-Dgraph-CommitNow") + r.Header.Get("X-Dgraph-LinRead")
		asked = append(asked, strings.TrimSpace(r.URL.RequestURI()+" "+headers))
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(s.Close)
	c := new(adapter).Connect(systems.Endpoint{
		Node: history.Identity{Addr: "127.0.0.1", Kind: server, Version: version},
		Dial: func(ctx context.Context, _ netip.AddrPort) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", s.Listener.Addr().String())
		},
	})
	t.Cleanup(func() { _ = c.Close() })
	return c.(*conn), &asked
}

func TestCompareAndSetIsOneTransaction(t *testing.T) {
	const reply = `{"data":{"q":[{"value":"1"}]},"extensions":{"txn":{"start_ts":9,"lin_read":{"ids":{"1":42}}}}}`
	for version, want := range map[string][]string{
		"v1.0.4":  {"/mutate/0 true", `/query {"1":42}`, "/mutate/9 true"},
		"v1.0.7":  {"/query", "/mutate/9 true"},
		"v25.4.0": {"/query application/graphql+-", "/mutate?commitNow=true&startTs=9 application/rdf"},
	} {
		c, asked := standInServer(t, version, reply)
		if found, err := c.CompareAndSet(t.Context(), "k", "1", "2"); found != "1" || err != nil || !slices.Equal(*asked, want) {
			t.Errorf("%s: found %q (%v) by %q, want 1 by %q", version, found, err, *asked, want)
		}
	}
}

func TestARefusalWithStatus200IsNoSuccess(t *testing.T) {
	for reply, want := range map[string]history.Outcome{
		`{"data":{"code":"Success"}}`: history.OK,
		`{"errors":[{"message":"rpc error: code = Aborted desc = Transaction has been aborted. Please retry."}]}`: history.Fail,
		`{"errors":[{"message":"context deadline exceeded"}],"data":null}`:                                        history.Unknown,
		`{}`: history.Unknown,
		``:   history.Unknown,
	} {
		c, _ := standInServer(t, "v1.0.7", reply)
		if got := workloads.OutcomeOf(c.Write(t.Context(), "k", "1")); got != want {
			t.Errorf("the answer %s makes a write %s, want %s", reply, got, want)
		}
	}
}
