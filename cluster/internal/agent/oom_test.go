//go:build linux

package agent

import (
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

func TestOOMKillsComeFromTheNearestCounter(t *testing.T) {
	memory := []string{"memory"}
	for _, test := range []struct {
		name    string
		cgroups []procfs.Cgroup
		counter string
		want    int
	}{
		{"version 2", []procfs.Cgroup{{Path: "/user.slice/run"}}, "sys/fs/cgroup/user.slice/run/memory.events", 2},
		{"version 2 in a container", []procfs.Cgroup{{Path: "/"}}, "sys/fs/cgroup/memory.events", 2},
		{"version 1", []procfs.Cgroup{{Controllers: []string{"cpu"}, Path: "/"}, {Controllers: memory, Path: "/job"}, {Path: "/"}}, "sys/fs/cgroup/memory/job/memory.oom_control", 2},
		{"version 1 in a container", []procfs.Cgroup{{Controllers: memory, Path: "/docker/abc"}}, "sys/fs/cgroup/memory/memory.oom_control", 2},
		{"no cgroup", nil, "unrelated", 9},
	} {
		root := fstest.MapFS{
			"proc/vmstat": {Data: []byte("pgfault 1\noom_kill 9\n")},
			test.counter:  {Data: []byte("oom_kill_disable 0\noom 5\noom_kill 2\n")},
		}
		if got := countOOMKills(root, test.cgroups); got != test.want {
			t.Errorf("%s: got %d, want %d", test.name, got, test.want)
		}
	}
}

func TestOnlyAnUnrequestedKillIsOutOfMemory(t *testing.T) {
	for _, test := range []struct {
		signal                   syscall.Signal
		requested, counted, want bool
	}{
		{signal: syscall.SIGKILL, counted: true, want: true},
		{signal: syscall.SIGKILL, counted: true, requested: true},
		{signal: syscall.SIGKILL},
		{signal: syscall.SIGSEGV, counted: true},
	} {
		c := &child{status: syscall.WaitStatus(test.signal)}
		c.killed.Store(test.requested)
		if exit := describeExit(wire.Process{}, c, test.counted); exit.OutOfMemory != test.want {
			t.Errorf("%+v gave %+v", test, exit)
		}
	}
}
