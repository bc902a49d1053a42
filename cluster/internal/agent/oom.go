//go:build linux

package agent

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// oomKills returns how many processes the kernel has killed for lack of memory,
// in the agent's cgroup if that can be read, and otherwise on the whole machine.
func oomKills() int { return countOOMKills(os.DirFS("/")) }

func countOOMKills(root fs.FS) int {
	for _, name := range append(cgroupCounters(root), "proc/vmstat") {
		content, _ := fs.ReadFile(root, name)
		for line := range strings.Lines(string(content)) {
			if value, ok := strings.CutPrefix(line, "oom_kill "); ok {
				if n, err := strconv.Atoi(strings.TrimSpace(value)); err == nil {
					return n
				}
			}
		}
	}
	return 0
}

// cgroupCounters lists where cgroups of version 2 and 1 keep the count.
func cgroupCounters(root fs.FS) []string {
	var names []string
	cgroups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(cgroups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			names = append(names, path.Join("sys/fs/cgroup", fields[2], "memory.events"))
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			// A container has its own cgroup mounted in place of the root.
			names = append(names,
				path.Join("sys/fs/cgroup/memory", fields[2], "memory.oom_control"),
				"sys/fs/cgroup/memory/memory.oom_control")
		}
	}
	return names
}
