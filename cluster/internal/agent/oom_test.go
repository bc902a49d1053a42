//go:build linux

package agent

import (
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

func TestOOMKillsComeFromTheNearestCounter(t *testing.T) {
	for _, test := range []struct {
		name, cgroup, counter string
		want                  int
	}{
		{"version 2", "0::/user.slice/run\n", "sys/fs/cgroup/user.slice/run/memory.events", 2},
		{"version 2 in a container", "0::/\n", "sys/fs/cgroup/memory.events", 2},
		{"version 1", "5:cpu:/\n4:memory:/job\n0::/\n", "sys/fs/cgroup/memory/job/memory.oom_control", 2},
		{"version 1 in a container", "4:memory:/docker/abc\n", "sys/fs/cgroup/memory/memory.oom_control", 2},
		{"no cgroup", "", "unrelated", 9},
	} {
		root := fstest.MapFS{
			"proc/self/cgroup": {Data: []byte(test.cgroup)},
			"proc/vmstat":      {Data: []byte("pgfault 1\noom_kill 9\n")},
			test.counter:       {Data: []byte("oom_kill_disable 0\noom 5\noom_kill 2\n")},
		}
		if got := countOOMKills(root); got != test.want {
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
