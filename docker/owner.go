package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Labels on the containers, network and volume of a run.
const (
	labelRun = "sunder.run"
	// labelOwner is unique to one Create, and names the claim that it holds.
	labelOwner = "sunder.owner"
	// labelScope says where that claim can be seen.
	labelScope = "sunder.scope"
	// labelKeptBy is the user ID, on a run that is to be kept.
	labelKeptBy = "sunder.kept-by"
)

// A claim is a name in Linux's abstract socket namespace. The kernel frees it
// when its holder dies, and every user can see it from every PID namespace, so it
// shows that a controller lives where a process ID could mislead.
func claim(name string) (io.Closer, error) {
	if runtime.GOOS != "linux" {
		return io.NopCloser(nil), nil
	}
	return net.ListenPacket("unixgram", "@sunder/"+name)
}

// claimed reports whether name is held. In doubt it is.
func claimed(name string) bool {
	conn, err := net.Dial("unixgram", "@sunder/"+name)
	if err == nil {
		_ = conn.Close()
	}
	return !errors.Is(err, syscall.ECONNREFUSED)
}

// awaitClaim claims name once it is free. It gives up after patience and goes on
// without, so that a suspended process cannot hold up others for ever.
func awaitClaim(ctx context.Context, name string, patience time.Duration) (release func(), err error) {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		held, err := claim(name)
		if err == nil {
			return func() { _ = held.Close() }, nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return func() {}, nil
}

// claimScope identifies the processes that see the same claims: one network
// namespace during one boot of one machine.
func claimScope() (string, error) {
	if runtime.GOOS != "linux" {
		// There are no claims to see, so every run is judged like another machine's.
		return rand.Text(), nil
	}
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return "", err
	}
	namespace, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(boot)) + "/" + namespace, nil
}

// An owner marks things as belonging to one run, and as live until it is closed.
type owner struct {
	io.Closer
	id     string
	labels map[string]string
}

func newOwner(run string, keep bool) (owner, error) {
	scope, err := claimScope()
	if err != nil {
		return owner{}, fmt.Errorf("identifying this controller: %w", err)
	}
	id := strings.ToLower(rand.Text()[:12])
	held, err := claim(id)
	if err != nil {
		return owner{}, fmt.Errorf("marking the run as live: %w", err)
	}
	labels := map[string]string{labelRun: run, labelOwner: id, labelScope: scope}
	if keep {
		labels[labelKeptBy] = strconv.Itoa(os.Geteuid())
	}
	return owner{Closer: held, id: id, labels: labels}, nil
}
