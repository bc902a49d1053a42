package docker

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"

	"github.com/sunder-harness/sunder/cluster"
)

// doomedRunVariable makes the test binary a standInController for the named run.
const doomedRunVariable = "SUNDER_TEST_DOOMED_RUN"

// standInController creates a run, says so, and waits to be killed.
func standInController(run string) {
	ctx := context.Background()
	network, err := New().Create(ctx, cluster.Spec{Run: run, Nodes: []string{"n1"}})
	if err == nil {
		_, err = cluster.Connect(ctx, network.Slots()[0], false, cluster.Hooks{})
	}
	fmt.Println("error:", err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	if network != nil {
		_ = network.Close(ctx)
	}
	os.Exit(1)
}

func TestCleanTakesTheDeadAndSparesTheRest(t *testing.T) {
	api := engine(t)
	ctx := t.Context()
	live := create(t, cluster.Spec{})
	node := firstNode(t, live)
	image := usersImage(t, api, nil)
	foreign, err := api.ContainerCreate(ctx, &container.Config{Image: image, Cmd: []string{"/absent"}}, nil, nil, nil, "sunder-"+unique())
	must(t, err)
	t.Cleanup(func() { must(t, removeContainer(context.Background(), api, foreign.ID)) })

	doomed := unique()
	self, err := os.Executable()
	must(t, err)
	controller := exec.CommandContext(ctx, self)
	controller.Env = append(os.Environ(), doomedRunVariable+"="+doomed)
	_, err = controller.StdinPipe()
	must(t, err)
	stdout, err := controller.StdoutPipe()
	must(t, err)
	must(t, controller.Start())
	if said, _ := bufio.NewReader(stdout).ReadString('\n'); said != "error: <nil>\n" {
		t.Fatalf("the controller said %q", said)
	}
	_, err = New().Clean(ctx)
	must(t, err)
	if things := thingsOf(t, api, doomed); len(things) != 3 {
		t.Errorf("another process's live run has only %v", things)
	}

	must(t, controller.Process.Kill())
	_ = controller.Wait()
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(thingsOf(t, api, doomed), func(t thing) bool { return t.running }); {
		if time.Now().After(deadline) {
			t.Fatal("a node outlives its controller")
		}
		time.Sleep(50 * time.Millisecond)
	}
	_, err = New().Clean(ctx)
	must(t, err)
	if left := thingsOf(t, api, doomed); len(left) > 0 {
		t.Errorf("Clean left %v", left)
	}
	_, err = node.MachineID(ctx)
	must(t, err)
	_, err = api.ContainerInspect(ctx, foreign.ID)
	must(t, err)
	_, err = api.ImageInspect(ctx, image)
	must(t, err)
}

func TestAKeptRunIsLeftToClean(t *testing.T) {
	api := engine(t)
	r := create(t, cluster.Spec{Keep: true})
	// The claim is held past Close, so that no other process's Clean takes the
	// run before it has been looked at.
	held := r.owner.Closer
	r.owner.Closer = io.NopCloser(nil)
	must(t, r.Close(t.Context()))
	if things := thingsOf(t, api, r.spec.Run); len(things) != 3 {
		t.Errorf("Close kept only %v", things)
	}
	must(t, held.Close())
	_, err := New().Clean(t.Context())
	must(t, err)
	if left := thingsOf(t, api, r.spec.Run); len(left) > 0 {
		t.Errorf("Clean left %v", left)
	}
}

func TestWhichRunsAreOver(t *testing.T) {
	now := time.Now()
	old := now.Add(-2 * idleLimit)
	for _, c := range []struct {
		name                 string
		scope, owner, keptBy string
		user                 int
		thing                thing
		over                 bool
	}{
		{name: "live and idle", scope: "here", owner: "live", thing: thing{created: old}},
		{name: "dead", scope: "here", thing: thing{created: now, running: true}, over: true},
		{name: "kept by this user", scope: "here", keptBy: "7", user: 7, over: true},
		{name: "kept by another user", scope: "here", keptBy: "8", user: 7},
		{name: "kept, and root cleans", scope: "here", keptBy: "8", over: true},
		{name: "elsewhere and running", scope: "there", thing: thing{created: old, running: true}},
		{name: "elsewhere and starting", scope: "there", thing: thing{created: now}},
		{name: "elsewhere and long idle", scope: "there", thing: thing{created: old}, over: true},
		{name: "labels inherited from a committed node", scope: "here", thing: thing{name: "my-copy"}},
	} {
		c.thing.labels = map[string]string{labelRun: "r", labelScope: c.scope, labelOwner: c.owner}
		if c.keptBy != "" {
			c.thing.labels[labelKeptBy] = c.keptBy
		}
		if c.thing.name == "" {
			c.thing.name = "sunder-r-abcdef"
		}
		judge := cleaner{scope: "here", user: c.user, now: now, claimed: func(owner string) bool { return owner == "live" }}
		if over := len(judge.abandoned([]thing{c.thing})) > 0; over != c.over {
			t.Errorf("%s: over is %v", c.name, over)
		}
	}
}
