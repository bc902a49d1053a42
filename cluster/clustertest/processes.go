//go:build linux

package clustertest

import (
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
)

func testProcesses(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 1)
	n, ctx := nodes[0], t.Context()
	freed := func() bool { return tryEcho(ctx, network, n.at(mainPort), moment) == refused }

	t.Run("an exit has its code and tag", func(t *testing.T) {
		p := puppet("brief", "exit", "3", "", "")
		p.Path, p.Tag = path.Join(n.ProgramDir, puppetProgram), 7
		must(t, n.Start(ctx, p))
		equal(t, "exit", n.awaitExit(t, "brief"), cluster.Exit{Process: "brief", Tag: 7, Code: 3})
		n.wantState(t, "brief", cluster.Gone)
		wantCause(t, n.Signal(ctx, "brief", cluster.Kill), cluster.ErrNotRunning)
	})

	t.Run("signals end a process", func(t *testing.T) {
		for _, sig := range []cluster.Signal{cluster.Kill, cluster.Term, cluster.Interrupt} {
			name := string(sig)
			n.startReady(t, puppet(name, "idle"))
			must(t, n.Signal(ctx, name, sig))
			equal(t, "exit", n.awaitExit(t, name), cluster.Exit{Process: name, Code: -1, Signal: name})
		}
		n.startReady(t, puppet("quitter", "idle"))
		must(t, n.Signal(ctx, "quitter", cluster.Quit))
		n.awaitLine(t, "quitter", "SIGQUIT: quit")
	})

	t.Run("pause, resume, kill and restart", func(t *testing.T) {
		n.startServer(t)
		n.wantState(t, "server", cluster.Running)
		wantError(t, n.Start(ctx, puppet("server", "idle")), "already running")

		must(t, n.Signal(ctx, "server", cluster.Stop))
		n.wantState(t, "server", cluster.Paused)
		wantTCP(t, network, n.at(mainPort), silent)
		must(t, n.Signal(ctx, "server", cluster.Continue))
		n.wantState(t, "server", cluster.Running)
		wantTCP(t, network, n.at(mainPort), answered)

		must(t, n.Signal(ctx, "server", cluster.Stop))
		must(t, n.Signal(ctx, "server", cluster.Kill))
		n.wantState(t, "server", cluster.Gone)
		wantTCP(t, network, n.at(mainPort), refused)
		must(t, n.Start(ctx, puppet("server", "exit", "0", "again", "")))
		n.awaitExit(t, "server")
		n.awaitExit(t, "server")
		equal(t, "the two lives", strings.Join(n.lines("server"), " "), "ready <exit> again <exit>")
	})

	t.Run("a signal goes to the group", func(t *testing.T) {
		n.startReady(t, puppet("family", "parent", "serve", strconv.Itoa(mainPort)))
		must(t, n.Signal(ctx, "family", cluster.Stop))
		eventually(t, "the child is paused", func() bool { return tryEcho(ctx, network, n.at(mainPort), moment) == silent })
		must(t, n.Signal(ctx, "family", cluster.Kill))
		eventually(t, "the child is dead", freed)
	})

	t.Run("an exit is reported though a daemon holds the output", func(t *testing.T) {
		must(t, n.Start(ctx, puppet("launcher", "daemonize")))
		equal(t, "exit code", n.awaitExit(t, "launcher").Code, 0)
		equal(t, "first line", n.lines("launcher")[0], "leaving")
	})

	t.Run("a listener is inherited", func(t *testing.T) {
		p := puppet("activated", "activated")
		p.Listen = otherPort
		n.startReady(t, p)
		wantTCP(t, network, n.at(otherPort), answered)
		must(t, n.Signal(ctx, "activated", cluster.Kill))
		wantTCP(t, network, n.at(otherPort), refused)
	})

	t.Run("bad requests", func(t *testing.T) {
		wantCause(t, n.Start(ctx, cluster.Process{Name: "x", Path: "no-such-program"}), fs.ErrNotExist)
		wantCause(t, n.Start(ctx, cluster.Process{Name: "x", Path: "/no/such/program"}), fs.ErrNotExist)
		must(t, n.WriteFile(ctx, "garbage", []byte("not a program"), 0o755))
		wantError(t, n.Start(ctx, cluster.Process{Name: "x", Path: "./garbage"}), "exec format error")
		wantCause(t, n.Signal(ctx, "x", cluster.Term), cluster.ErrNotRunning)
		wantError(t, n.Signal(ctx, "x", "SIGNOTHING"), "unknown signal")
		n.wantState(t, "x", cluster.Gone)
	})

	t.Run("the environment", func(t *testing.T) {
		p := puppet("", "env")
		p.Env = append(p.Env, "HOME=/elsewhere")
		out, err := n.Run(ctx, p)
		must(t, err)
		lines := strings.Split(string(out.Stdout), "\n")
		equal(t, "directory", lines[0], "dir "+n.Dir)
		lines = slices.DeleteFunc(lines, func(line string) bool {
			return !strings.HasPrefix(line, "HOME=") && !strings.HasPrefix(line, "SUNDER_AGENT=")
		})
		equal(t, "variables", strings.Join(lines, " "), "HOME=/elsewhere")
	})

	t.Run("a command's output is kept apart and bounded", func(t *testing.T) {
		out, err := n.Run(ctx, puppet("", "exit", "2", "out", "err"))
		must(t, err)
		equal(t, "code", out.Code, 2)
		equal(t, "output", string(out.Stdout)+"/"+string(out.Stderr), "out/err")
		equal(t, "bytes kept", len(n.play(t, "blob", "6")), 4<<20)
	})

	t.Run("a command ends with its context", func(t *testing.T) {
		short, cancel := context.WithCancel(ctx)
		defer cancel()
		result := make(chan error, 1)
		go func() {
			_, err := n.Run(short, puppet("", "serve", strconv.Itoa(mainPort)))
			result <- err
		}()
		eventually(t, "the command runs", func() bool { return tryEcho(ctx, network, n.at(mainPort), patience) == answered })
		cancel()
		wantCause(t, <-result, context.Canceled)
		eventually(t, "the command is dead", freed)
	})
}
