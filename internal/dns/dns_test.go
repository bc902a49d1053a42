package dns_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"testing"

	"github.com/sunder-harness/sunder/internal/dns"
	"github.com/sunder-harness/sunder/internal/expect"
)

var table = dns.Table{
	{Name: "n1", Addr: netip.MustParseAddr("192.0.2.1")},
	{Name: "my_db", Addr: netip.MustParseAddr("192.0.2.1")},
	{Name: "my_db", Addr: netip.MustParseAddr("192.0.2.2")},
}

func TestAResolverGetsWhatTheTableHas(t *testing.T) {
	conn, err := net.ListenPacket("udp4", "127.0.0.1:0")
	expect.NoError(t, err)
	defer func() { _ = conn.Close() }()
	go dns.Serve(conn, table.Answer)
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "udp4", conn.LocalAddr().String())
	}}

	if addrs, err := resolver.LookupHost(t.Context(), "MY_db."); err != nil || len(addrs) != 2 {
		t.Errorf("my_db is %v (%v)", addrs, err)
	}
	if names, err := resolver.LookupAddr(t.Context(), "192.0.2.1"); fmt.Sprint(names) != "[n1.]" {
		t.Errorf("192.0.2.1 is %v (%v)", names, err)
	}
	_, err = resolver.LookupHost(t.Context(), "example.test.")
	if missing, ok := errors.AsType[*net.DNSError](err); !ok || !missing.IsNotFound {
		t.Errorf("an unknown name gives %v", err)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte("\x00\x07\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x02n1\x00\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, query []byte) {
		answer := table.Answer(query)
		if len(answer) > 512 || answer != nil && table.Answer(answer) != nil {
			t.Errorf("the answer %q is too long, or would itself be answered", answer)
		}
	})
}
