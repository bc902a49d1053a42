package docker

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"

	"github.com/sunder-harness/sunder/cluster"
)

func TestRunIsLabelledUnprivilegedAndInternal(t *testing.T) {
	api := engine(t)
	r := create(t, cluster.Spec{Nodes: []string{"n1", "n2", "n3", "n4"}})
	count := map[kind]int{}
	for _, thing := range thingsOf(t, api, r.spec.Run) {
		count[thing.kind]++
		if !claimed(thing.labels[labelOwner]) {
			t.Errorf("%s has no live owner", thing)
		}
		if thing.kind != kindContainer {
			continue
		}
		c, err := api.ContainerInspect(t.Context(), thing.id)
		must(t, err)
		h := c.HostConfig
		if h.Privileged || len(h.CapAdd) != 1 || !strings.HasSuffix(h.CapAdd[0], "NET_ADMIN") || len(h.Binds)+len(h.Devices) > 0 {
			t.Errorf("%s has too much: %+v", thing, h)
		}
		if !slices.Equal(h.DNS, []string{"127.0.0.1"}) {
			t.Errorf("%s resolves names through %q", thing, h.DNS)
		}
		if len(c.NetworkSettings.Networks) != 1 || c.NetworkSettings.Networks[r.name()] == nil {
			t.Errorf("%s is on %v", thing, c.NetworkSettings.Networks)
		}
	}
	if count[kindContainer] != 4 || count[kindNetwork] != 1 || count[kindVolume] != 1 {
		t.Errorf("the run has %v", count)
	}
	n, err := api.NetworkInspect(t.Context(), r.name(), network.InspectOptions{})
	must(t, err)
	if !n.Internal {
		t.Error("the network is not internal")
	}
	must(t, r.Close(t.Context()))
	if left := thingsOf(t, api, r.spec.Run); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestFailedCreateLeavesNothingEvenIfKept(t *testing.T) {
	api := engine(t)
	spec := cluster.Spec{Run: unique(), Nodes: []string{"n1", "n2", "not a name"}, Keep: true}
	_, err := New().Create(t.Context(), spec)
	wantError(t, err, "not a name")
	if left := thingsOf(t, api, spec.Run); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestCancelledCreateLeavesNothing(t *testing.T) {
	api := engine(t)
	// The network, the volume, the staging container, and then the first node.
	for _, existing := range []int{1, 4} {
		spec := cluster.Spec{Run: unique(), Nodes: []string{"n1", "n2"}}
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for ctx.Err() == nil {
				if things, _ := listThings(ctx, api, labelRun+"="+spec.Run); len(things) >= existing {
					return
				}
				time.Sleep(10 * time.Millisecond)
			}
		}()
		network, err := New().Create(ctx, spec)
		cancel()
		if err == nil {
			must(t, network.Close(ctx)) // Create was too quick for the cancellation.
		} else if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want a cancellation", err)
		}
		if left := thingsOf(t, api, spec.Run); len(left) > 0 {
			t.Errorf("cancelling at %d things left %v", existing, left)
		}
	}
}

func TestRemovingAContainerEndsItsStream(t *testing.T) {
	api := engine(t)
	r := create(t, cluster.Spec{})
	lost := make(chan error, 1)
	node, err := cluster.Connect(t.Context(), r.Slots()[0], false, cluster.Hooks{Lost: func(err error) { lost <- err }})
	must(t, err)
	defer func() { _ = node.Close() }()
	must(t, api.ContainerRemove(t.Context(), r.name()+"-n1", container.RemoveOptions{Force: true}))
	select {
	case err := <-lost:
		wantError(t, err, "n1", "removed from outside")
	case <-time.After(time.Minute):
		t.Error("the stream is still open")
	}
}

func TestAnAgentsLastWordsAreQuoted(t *testing.T) {
	engine(t)
	standInAgent := compile(t, t.TempDir(), "agent", `#include <stdio.h>
		int main(void) { printf("hello"); fprintf(stderr, "cannot go on\n"); return 1; }`)
	said, err := io.ReadAll(create(t, cluster.Spec{Agent: standInAgent}).Slots()[0].Stream)
	wantError(t, err, "cannot go on")
	if string(said) != "hello" {
		t.Errorf("the stream held %q", said)
	}
}

func TestTooManyNodesAreRefused(t *testing.T) {
	_, err := New().Create(t.Context(), cluster.Spec{Run: unique(), Nodes: slices.Repeat([]string{"n"}, maxSlots+1)})
	wantError(t, err, "1 to 64 nodes")
}
