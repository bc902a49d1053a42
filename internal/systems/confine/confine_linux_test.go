package confine

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/dns"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
)

func TestAProgramReachesOnlyItsRoutes(t *testing.T) {
	needPython(t)
	if err := tryNamespaces(); err != nil {
		t.Skip(err)
	}
	wantConfined(t)
}

func TestAProgramIsConfinedWhereUserNamespacesAreRestricted(t *testing.T) {
	needPython(t)
	if !testkit.AsOnUbuntu(t) {
		return
	}
	if method, err := Method(); !strings.Contains(method, "seccomp") {
		t.Fatalf("the method is %q: %v", method, err)
	}
	wantConfined(t)
}

func needPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
}

func wantConfined(t *testing.T) {
	outside, err := net.Listen("tcp4", "127.0.0.1:0")
	expect.NoError(t, err)
	defer discard(outside)
	packets, err := net.ListenPacket("udp4", outside.Addr().String())
	expect.NoError(t, err)
	defer discard(packets)

	ctx, end := context.WithCancel(t.Context())
	defer end()
	var output strings.Builder
	cmd := &exec.Cmd{
		Args: []string{"python3", "client.py", strconv.Itoa(outside.Addr().(*net.TCPAddr).Port)},
		Dir:  "testdata", Env: os.Environ(), Stdout: &output, Stderr: &output,
	}
	wait, err := Start(ctx, cmd, Routes{
		Ports:  []uint16{80},
		Answer: dns.Table{{Name: "db-1", Addr: netip.MustParseAddr("127.0.0.9")}}.Answer,
		Dial: func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
			near, far := net.Pipe()
			go func() { fmt.Fprintln(far, to) }()
			return near, nil
		},
	})
	expect.NoError(t, err)
	err = cmd.Wait()
	end()
	wait()
	const want = `by name: 127.0.0.9:80 as ('127.0.0.9', 80)
without blocking: 127.0.0.8:80
unknown name: gaierror
other port: ConnectionRefusedError
`
	if err != nil || output.String() != want {
		t.Errorf("%v; the program printed:\n%s", err, output.String())
	}

	// Whatever got out has arrived before this.
	_, err = packets.WriteTo([]byte("last"), packets.LocalAddr())
	expect.NoError(t, err)
	first := make([]byte, 16)
	if n, _, err := packets.ReadFrom(first); err != nil || string(first[:n]) != "last" {
		t.Errorf("the first packet outside is %q: %v", first[:n], err)
	}
}
