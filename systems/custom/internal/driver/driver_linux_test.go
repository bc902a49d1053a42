package driver

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// standIn is a driver that runs a bash command for each request, and answers with its output.
func standIn(t *testing.T, command string, dial func(context.Context, netip.AddrPort) (net.Conn, error)) *Driver {
	t.Helper()
	c := Config{
		Command: []string{"bash", "-c", `while read request; do echo "{\"id\": $((++id)), \"outcome\": \"ok\", \"value\": \"$(` + command + `)\"}"; done`},
		Ports:   []uint16{80}, Dial: dial, Patience: time.Minute, Broke: func(err error) { t.Error(err) },
	}
	p, err := start(t.Context(), c)
	if err != nil && strings.Contains(err.Error(), "user namespaces") {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	_ = p.stop(net.ErrClosed)
	d := New(c)
	t.Cleanup(d.Close)
	return d
}

func ask(d *Driver, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	answer, err := d.Ask(ctx, Request{})
	return answer.Line, err
}

func TestConnectionsGoThroughDialAndNowhereElse(t *testing.T) {
	outside, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer discard(outside)
	command := fmt.Sprintf(`head -1 </dev/tcp/127.0.0.9/80 | tr -d '\n'; if (: </dev/tcp/127.0.0.1/%d); then echo ' escaped'; else echo ' confined'; fi`, outside.Addr().(*net.TCPAddr).Port)
	d := standIn(t, command, func(_ context.Context, to netip.AddrPort) (net.Conn, error) {
		near, far := net.Pipe()
		go func() { fmt.Fprintln(far, to) }()
		return near, nil
	})
	if line, err := ask(d, time.Minute); err != nil || !strings.Contains(line, `"127.0.0.9:80 confined"`) {
		t.Errorf("got %s, %v", line, err)
	}
}

func TestALateAnswerIsNotTakenForTheNext(t *testing.T) {
	asked, release := make(chan struct{}, 2), make(chan struct{})
	d := standIn(t, `cat </dev/tcp/127.0.0.1/80`, func(context.Context, netip.AddrPort) (net.Conn, error) {
		asked <- struct{}{}
		<-release
		return nil, net.ErrClosed
	})
	ctx, giveUp := context.WithTimeout(t.Context(), time.Minute)
	defer giveUp()
	go func() { <-asked; giveUp() }()
	if _, err := d.Ask(ctx, Request{}); workloads.OutcomeOf(err) != history.Unknown {
		t.Errorf("a request that was sent and not answered ended with %v", err)
	}
	if _, err := ask(d, time.Millisecond); workloads.OutcomeOf(err) != history.Fail {
		t.Errorf("a request that was never sent ended with %v", err)
	}
	close(release)
	if line, err := ask(d, time.Minute); err != nil || !strings.Contains(line, `"id": 2`) {
		t.Errorf("got %s, %v", line, err)
	}
}

func TestOnlyAProperAnswerIsOne(t *testing.T) {
	for _, line := range []string{`ok`, `[]`, `null`, `{"id": 1}`, `{"id": 2, "outcome": "ok"}`, `{"id": 1, "outcome": "okay"}`} {
		if _, err := parseReply([]byte(line), 1); err == nil {
			t.Errorf("%s was taken for an answer", line)
		}
	}
}
