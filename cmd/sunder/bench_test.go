//go:build linux

package main

import (
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

// slots is the three nodes of a default run, and the one that joins at its end.
const slots = 4

func onEachRuntimeInTurn(b *testing.B, measure func(b *testing.B, runtime string)) {
	for _, runtime := range []string{"local", "docker"} {
		b.Run(runtime, func(b *testing.B) {
			need(b, runtime)
			for b.Loop() {
				measure(b, runtime)
			}
		})
	}
}

func BenchmarkOverheadShare(b *testing.B) {
	onEachRuntimeInTurn(b, func(b *testing.B, runtime string) {
		// A first run fills the caches.
		warm := scenario(b, runtime, longLoad).start().until("starting the nodes")
		bare := bareNamespaces(b)
		if runtime == "docker" {
			bare = bareContainers(b, dockerCommand(b, "inspect", "--format", "{{.Image}}", warm.containers()[0])[0])
		}
		warm.interrupt()

		var before, during, after, own, baseline []float64
		for range 3 {
			c := command(b, "run", "etcd", "--runtime", runtime, "--nemesis", "none", "--time-limit", "1s", "--json")
			began := time.Now()
			c.start().exit()
			ended := time.Now()
			_, h := c.result(0)
			first, middle, last := shareOf(h, began, ended)
			before, during, after = append(before, first.Seconds()), append(during, middle.Seconds()), append(after, last.Seconds())
			own = append(own, (first + middle + last).Seconds())

			began = time.Now()
			bare()
			baseline = append(baseline, time.Since(began).Seconds())
		}
		b.ReportMetric(median(own), "own-s")
		testkit.Row("`%s` | %.2f s | %.2f s | %.2f s | %.2f s | %.2f s | %.2f s",
			runtime, median(before), median(during), median(after), median(own), slices.Max(own), median(baseline))
	})
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// shareOf splits what is sunder's of a command's time into that before the boot,
// that after the end record, and that between. The servers' part is the wait for
// the founders once they have been started, the load, the settling, and the wait
// for the fresh node.
func shareOf(h *history.History, began, ended time.Time) (before, during, after time.Duration) {
	var (
		phase             = map[history.Phase]time.Duration{}
		started, join     time.Duration
		joining, finished time.Duration
	)
	for _, e := range h.Events {
		switch s := e.Step; {
		case e.Phase != "":
			phase[e.Phase] = e.Time
		case s == nil:
		case phase[history.PhaseFaults] == 0:
			started = e.Time
		case strings.HasPrefix(s.Text, "wait until") && s.Outcome == history.Begin:
			joining = e.Time
		case strings.HasPrefix(s.Text, "wait until"):
			join += e.Time - joining
		}
		finished = e.Time
	}
	theirs := phase[history.PhaseHeal] - started + phase[history.PhaseFinal] - phase[history.PhaseSettle] + join
	boot := phase[history.PhaseBoot]
	return h.Header.Started.Add(boot).Sub(began), finished - boot - theirs, ended.Sub(h.Header.Started.Add(finished))
}

// bareNamespaces has etcd print its version, once for each slot, in new namespaces.
func bareNamespaces(b *testing.B) func() {
	system := etcd.System()
	built, err := servers.Cache{}.Build(b.Context(), "etcd", system.Programs[0].Package, system.Version)
	expect.NoError(b, err)
	return func() {
		atOnce(b, func() *exec.Cmd {
			cmd := exec.Command(built.Path, "--version")
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			}
			return cmd
		})
	}
}

// bareContainers does the same with the docker command, on a network of its own.
func bareContainers(b *testing.B, image string) func() {
	return func() {
		network := "sunder-bench-" + strings.ToLower(rand.Text()[:8])
		dockerCommand(b, "network", "create", "--internal", network)
		defer dockerCommand(b, "network", "rm", network)
		atOnce(b, func() *exec.Cmd {
			return exec.Command("docker", "run", "--rm", "--pull", "never", "--network", network, image,
				"/sunder/programs/bin/etcd-"+etcd.System().Version, "--version")
		})
	}
}

func atOnce(b *testing.B, command func() *exec.Cmd) {
	var all errgroup.Group
	for range slots {
		all.Go(command().Run)
	}
	expect.NoError(b, all.Wait())
}

// The idle agent is that of the spare slot, which has no server until the run's end.
func BenchmarkOverheadMemory(b *testing.B) {
	onEachRuntimeInTurn(b, func(b *testing.B, runtime string) {
		const span = 10 * time.Second
		c := command(b, "run", "etcd", "--runtime", runtime, "--nemesis", "none", "--rate", "0", "--time-limit", "1h", "--json")
		c.start().until("starting the clients")
		controller := testkit.Process(c.Process.Pid)
		var agent testkit.Process
		for _, p := range c.nodeProcesses(runtime) {
			if len(p.Descendants()) == 0 && !strings.Contains(p.Args()[0], "etcd") {
				agent = p
			}
		}
		time.Sleep(span / 2)
		early, _ := controller.Memory()
		spent := agent.CPU()
		time.Sleep(span)
		late, _ := controller.Memory()
		resident, own := agent.Memory()
		spent = agent.CPU() - spent
		r, _ := c.interrupt()
		if resident == 0 {
			b.Fatal("no idle agent was found")
		}
		b.ReportMetric(resident, "agent-MB")
		testkit.Row("Resident, etcd flat out on `%s` | %.1f MB after %v | %.1f MB after %v and %d operations", runtime, early, span/2, late, span/2+span, r.Ops.OK)
		testkit.Row("`%s` | %.1f MB | %.1f MB | %.2f%%", runtime, resident, own, 100*spent.Seconds()/span.Seconds())
	})
}
