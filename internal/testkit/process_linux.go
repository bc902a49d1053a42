package testkit

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Process is a process ID. One that has gone has no family and uses nothing.
type Process int

// Self is the test's own process.
func Self() Process { return Process(os.Getpid()) }

// Processes lists all that can be seen.
func Processes() []Process {
	var all []Process
	procs, _ := procfs.AllProcs()
	for _, p := range procs {
		all = append(all, Process(p.PID))
	}
	return all
}

// Path names one of the process's files in /proc.
func (p Process) Path(file string) string { return fmt.Sprintf("/proc/%d/%s", p, file) }

// Args is the command line. It has at least one element.
func (p Process) Args() []string {
	if args := read(p, procfs.Proc.CmdLine); len(args) > 0 {
		return args
	}
	return []string{""}
}

// Parent is 0 for a process that has gone.
func (p Process) Parent() Process { return Process(read(p, procfs.Proc.Stat).PPID) }

// Descendants lists the children, their children, and so on.
func (p Process) Descendants() []Process {
	children := map[Process][]Process{}
	for _, other := range Processes() {
		parent := other.Parent()
		children[parent] = append(children[parent], other)
	}
	family := children[p]
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
	}
	return family
}

// CPU is the processor time of all its threads, in and out of the kernel.
func (p Process) CPU() time.Duration {
	// This is the clock that clock_getcpuclockid(3) gives.
	const schedulerClock = 2
	var t unix.Timespec
	_ = unix.ClockGettime(^int32(p)<<3|schedulerClock, &t)
	return time.Duration(t.Nano())
}

// Memory returns, in megabytes, the resident set and the part of it that is no
// file's, and so is not shared with other processes of the same program.
func (p Process) Memory() (resident, own float64) {
	status := read(p, procfs.Proc.NewStatus)
	return float64(status.VmRSS) / 1e6, float64(status.RssAnon) / 1e6
}

// read returns the zero value for a process that has gone.
func read[T any](p Process, file func(procfs.Proc) (T, error)) (content T) {
	if proc, err := procfs.NewProc(int(p)); err == nil {
		content, _ = file(proc)
	}
	return content
}
