//go:build linux

package agent

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// oomKills returns how many processes the kernel has killed for lack of memory,
// in the agent's cgroup if that can be read, and otherwise on the whole machine.
func oomKills() int {
	var cgroups []procfs.Cgroup
	if self, err := procfs.Self(); err == nil {
		cgroups, _ = self.Cgroups()
	}
	return countOOMKills(os.DirFS("/"), cgroups)
}

func countOOMKills(root fs.FS, cgroups []procfs.Cgroup) int {
	for _, name := range append(cgroupCounters(cgroups), "proc/vmstat") {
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
func cgroupCounters(cgroups []procfs.Cgroup) []string {
	var names []string
	for _, cgroup := range cgroups {
		switch {
		case len(cgroup.Controllers) == 0:
			names = append(names, path.Join("sys/fs/cgroup", cgroup.Path, "memory.events"))
		case slices.Contains(cgroup.Controllers, "memory"):
			// A container has its own cgroup mounted in place of the root.
			names = append(names,
				path.Join("sys/fs/cgroup/memory", cgroup.Path, "memory.oom_control"),
				"sys/fs/cgroup/memory/memory.oom_control")
		}
	}
	return names
}
