//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/internal/testkit"
)

// A trace is what tells one run's things from those of others on the machine.
type trace struct {
	*invocation
	runtime, run string
	// marks are found in the command line or environment of the run's processes.
	marks  []string
	bridge string
	// namespaces are named as in /proc. They are held open, since the kernel
	// would give their numbers to the next that anybody makes.
	namespaces map[string]*os.File
}

// nodeProcesses lists the agents of a run, and on local all else that it has started.
func (c *invocation) nodeProcesses(runtime string) (processes []testkit.Process) {
	if runtime != "docker" {
		return testkit.Process(c.Process.Pid).Descendants()
	}
	for _, pid := range dockerCommand(c.t, append([]string{"inspect", "--format", "{{.State.Pid}}"}, c.containers()...)...) {
		var p testkit.Process
		_, _ = fmt.Sscan(pid, &p)
		processes = append(processes, p)
	}
	return processes
}

// trace looks at a run whose nodes exist. The mark is in its environment.
func (c *invocation) trace(runtime, mark string) *trace {
	c.t.Helper()
	tr := &trace{invocation: c, runtime: runtime, run: c.folder().Run(), namespaces: map[string]*os.File{}}
	tr.marks = []string{mark, tr.run}
	if runtime == "docker" {
		tr.marks = append(tr.marks, c.containers()...)
		network := dockerCommand(c.t, "network", "ls", "-q", "--filter", "label=sunder.run="+tr.run)[0]
		tr.bridge = dockerCommand(c.t, "network", "inspect", "--format", `{{index .Options "com.docker.network.bridge.name"}}`, network)[0]
	}
	for _, p := range c.nodeProcesses(runtime) {
		for _, kind := range []string{"ns/net", "ns/pid"} {
			ours, _ := os.Readlink(testkit.Self().Path(kind))
			name, _ := os.Readlink(p.Path(kind))
			if name == ours || tr.namespaces[name] != nil {
				continue
			}
			if file, err := os.Open(p.Path(kind)); err == nil {
				tr.namespaces[name] = file
				c.t.Cleanup(func() { _ = file.Close() })
			}
		}
	}
	switch {
	case runtime == "docker" && os.Geteuid() != 0:
		c.t.Log("only root can see the namespaces of containers")
	case len(tr.namespaces) < 6:
		c.t.Fatalf("three nodes have the namespaces %v", tr.namespaces)
	}
	// A search that cannot find a live run would never find a leak.
	if len(tr.left()) == 0 {
		c.t.Fatal("nothing of the run can be seen")
	}
	return tr
}

// wantGone allows the engine a moment to end its own helpers.
func (tr *trace) wantGone() {
	tr.t.Helper()
	var left []string
	if gone, _ := pause.Until(tr.t.Context(), 10*time.Second, func() bool { left = tr.left(); return len(left) == 0 }); !gone {
		tr.t.Errorf("left behind:\n%s", strings.Join(left, "\n"))
	}
}

func (tr *trace) left() (left []string) {
	if things := leftInDocker(tr.t, tr.runtime, tr.run); things != "" {
		left = append(left, "in the engine: "+things)
	}
	if _, err := net.InterfaceByName(tr.bridge); err == nil {
		left = append(left, "the bridge "+tr.bridge)
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for name := range tr.namespaces {
		if strings.Contains(string(mounts), name) {
			left = append(left, "a mount of "+name)
		}
	}
	for _, p := range testkit.Processes() {
		if p != testkit.Self() && tr.involves(p) {
			left = append(left, fmt.Sprintf("process %d, %q", p, p.Args()))
		}
	}
	return left
}

// involves reports whether a process bears a mark, or is in or holds one of the namespaces.
func (tr *trace) involves(p testkit.Process) bool {
	environment, _ := os.ReadFile(p.Path("environ"))
	words := append(p.Args(), strings.Split(string(environment), "\x00")...)
	links, _ := filepath.Glob(p.Path("fd/*"))
	return slices.ContainsFunc(tr.marks, func(mark string) bool { return slices.Contains(words, mark) }) ||
		slices.ContainsFunc(append(links, p.Path("ns/net"), p.Path("ns/pid")), func(link string) bool {
			name, _ := os.Readlink(link)
			return tr.namespaces[name] != nil
		})
}
