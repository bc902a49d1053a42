//go:build linux

package clustertest

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
)

// forbidden is what a puppet prints where it may not make a user namespace, as in a container.
const forbidden = "no user namespace"

// detach has a child in a new session play a role, and exits, which orphans it.
func detach(args []string) error { return startCopy(&syscall.SysProcAttr{Setsid: true}, args) }

// session has a child in a new session play a role.
func session(args []string) error {
	if err := detach(args); err != nil {
		return err
	}
	time.Sleep(lifetime)
	return nil
}

// resetLimits does what su does to them, and then detaches a child.
func resetLimits(args []string) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur = limit.Max
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	return detach(args)
}

// nest orphans a child in user and PID namespaces of its own.
func nest(args []string) error {
	ids := []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 0, Size: 1}}
	attr := &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID, UidMappings: ids, GidMappings: ids}
	if startCopy(attr, args) != nil {
		fmt.Printf("%s\nready\n", forbidden)
	}
	return nil
}

// breed keeps starting children in new sessions, each of which prints a line and exits.
func breed([]string) error {
	signal.Ignore(syscall.SIGCHLD)
	for range 2 {
		go func() {
			for detach([]string{"exit", "0", "born\n", ""}) == nil {
				time.Sleep(5 * time.Millisecond)
			}
		}()
	}
	return idle(nil)
}

// linger takes a moment to act on SIGTERM.
func linger([]string) error {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGTERM)
	fmt.Println("ready")
	<-asked
	time.Sleep(moment)
	fmt.Println("stopped in good order")
	return nil
}

// testTree checks that faults reach a server's descendants, however those have left its process group.
func testTree(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 1)
	n, ctx := nodes[0], t.Context()
	server := n.at(mainPort)
	n.startReady(t, puppet("bystander", "serve", strconv.Itoa(otherPort)))

	for how, roles := range map[string]string{
		"a session of its own": "session",
		"a double fork":        "parent detach",
		"a triple fork":        "session detach detach",
		"reset limits":         "parent reset-limits",
		"nested namespaces":    "parent nest",
	} {
		// start returns the name of a new server, whose descendant plays the role.
		start := func(t *testing.T, role ...string) string {
			name, words := t.Name(), append(strings.Fields(roles), role...)
			n.startReady(t, puppet(name, words[0], words[1:]...))
			t.Cleanup(func() { _ = n.Signal(ctx, name, cluster.Kill) })
			if n.lines(name)[0] == forbidden {
				t.Skip("this runtime's nodes may not make a user namespace")
			}
			return name
		}
		serve := func(t *testing.T) string { return start(t, "serve", strconv.Itoa(mainPort)) }

		t.Run(how+"/pause and kill", func(t *testing.T) {
			name := serve(t)
			must(t, n.Signal(ctx, name, cluster.Stop))
			n.wantState(t, name, cluster.Paused)
			wantTCP(t, network, server, silent)
			wantTCP(t, network, n.at(otherPort), answered)
			must(t, n.Signal(ctx, name, cluster.Continue))
			n.wantState(t, name, cluster.Running)
			wantTCP(t, network, server, answered)
			must(t, n.Signal(ctx, name, cluster.Kill))
			n.wantState(t, name, cluster.Gone)
			wantTCP(t, network, server, refused)
			n.wantState(t, "bystander", cluster.Running)
		})

		t.Run(how+"/stop", func(t *testing.T) {
			name := start(t, "linger")
			must(t, n.Signal(ctx, name, cluster.Term))
			equal(t, "the server's signal", n.awaitExit(t, name).Signal, "SIGTERM")
			equal(t, "output", strings.Join(n.lines(name), ", "), "ready, stopped in good order, "+exitMark)
		})

		t.Run(how+"/cycle", func(t *testing.T) {
			must(t, n.BeginCycle(ctx, cluster.Cycle{ID: 1, Frozen: time.Hour, Run: time.Millisecond, Process: serve(t)}))
			wantTCP(t, network, server, silent)
			wantTCP(t, network, n.at(otherPort), answered)
			freezes, err := n.EndCycle(ctx, 1)
			must(t, err)
			equal(t, "freezes", freezes.Count, 1)
			wantTCP(t, network, server, answered)
		})

		t.Run(how+"/clock", func(t *testing.T) {
			if !skewable {
				t.Skip("needs amd64")
			}
			name := start(t, "time", strconv.Itoa(mainPort))
			n.setSkew(t, cluster.Skew{ID: 1, Offset: time.Hour})
			n.setSkew(t, cluster.Skew{ID: 2, Offset: time.Minute, Process: name})
			n.setSkew(t, cluster.Skew{ID: 3, Offset: time.Second, Process: "bystander"})
			equal(t, "the node's skew and its own hold", n.hasOffset(t, mainPort, time.Hour+time.Minute), true)
			for id := range 3 {
				n.setSkew(t, cluster.Skew{ID: id + 1})
			}
			equal(t, "the clock is true after the heal", n.hasOffset(t, mainPort, 0), true)
		})
	}

	t.Run("an orphan belongs to its own server, and not to a later one", func(t *testing.T) {
		n.startReady(t, puppet("earlier", "parent", "detach", "serve", strconv.Itoa(mainPort)))
		n.startReady(t, puppet("later", "idle"))
		must(t, n.Signal(ctx, "later", cluster.Stop))
		wantTCP(t, network, server, answered)
		must(t, n.Signal(ctx, "earlier", cluster.Kill))
		wantTCP(t, network, server, refused)
		must(t, n.Signal(ctx, "later", cluster.Kill))
	})

	t.Run("a server that exits takes its descendants along", func(t *testing.T) {
		n.startReady(t, puppet("quitter", "session", "serve", strconv.Itoa(mainPort)))
		n.play(t, "kill-role", "session")
		n.awaitExit(t, "quitter")
		wantTCP(t, network, server, refused)
	})

	t.Run("no child slips out of a pause by being born", func(t *testing.T) {
		n.startReady(t, puppet("breeder", "breed"))
		for range 10 {
			born := len(n.lines("breeder"))
			eventually(t, "a child is born", func() bool { return len(n.lines("breeder")) > born })
			must(t, n.Signal(ctx, "breeder", cluster.Stop))
			n.wantState(t, "breeder", cluster.Paused)
			equal(t, "threads that run", n.play(t, "running", "breed", "exit"), "0")
			must(t, n.Signal(ctx, "breeder", cluster.Continue))
		}
		must(t, n.Signal(ctx, "breeder", cluster.Kill))
		n.wantState(t, "breeder", cluster.Gone)
	})
}

// playing lists the puppets on this node that have one of the roles.
func playing(roles ...string) (found procfs.Procs, err error) {
	all, err := procfs.AllProcs()
	for _, p := range all {
		if args, _ := p.CmdLine(); len(args) > 1 && slices.Contains(roles, args[1]) {
			found = append(found, p)
		}
	}
	return found, err
}

// killRole kills the puppets that have a role, behind the agent's back.
func killRole(args []string) error {
	found, err := playing(args...)
	for _, p := range found {
		err = errors.Join(err, syscall.Kill(p.PID, syscall.SIGKILL))
	}
	return err
}

// countRunning prints how many threads of the puppets with some roles run or sleep.
func countRunning(roles []string) error {
	found, err := playing(roles...)
	var running int
	for _, p := range found {
		threads, _ := procfs.AllThreads(p.PID)
		for _, thread := range threads {
			if stat, _ := thread.Stat(); stat.State == "R" || stat.State == "S" {
				running++
			}
		}
	}
	fmt.Print(running)
	return err
}
