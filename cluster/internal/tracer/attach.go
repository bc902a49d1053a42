//go:build linux

package tracer

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// attachPoll is the pause between looks at threads that are not yet settled.
	attachPoll = 200 * time.Microsecond
	// attachTimeout is reached only if a thread hangs in a fork or an exec.
	attachTimeout = 10 * time.Second

	followAll = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC
)

// process is a process with a traced thread.
type process struct {
	pid int
	// server is nil for a process that is attached only for a write.
	server *Server
	// image is nil until a trap may be in the process.
	image *image
}

func (p *process) wanted() bool { return p.server != nil && p.server.wanted() }

type thread struct {
	tid     int
	process *process
	// settled is set once the thread cannot be in a clone or an exec that began before it was attached.
	settled bool
	// listening is set while a stop signal has stopped it, and parked while a hold has.
	listening, parked bool
}

// attach returns once every thread of a server's processes is traced.
func (t *Tracer) attach(s *Server) error {
	s.attaching = true
	defer func() { s.attaching = false }()
	deadline := time.Now().Add(attachTimeout)
	// A listing can skip a thread while another exits, so two in a row must bring nothing new.
	for quiet := 0; quiet < 2; {
		settled := t.settled(s)
		found, err := t.seizeAll(s)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", wire.ErrUntraceable, err)
		case settled && !found:
			quiet++
		case time.Now().After(deadline):
			return fmt.Errorf("the server's threads did not come to rest within %v", attachTimeout)
		default:
			quiet = 0
			time.Sleep(attachPoll)
			t.gather()
			t.handleStops()
		}
	}
	for _, p := range t.processes {
		// A process that was partly detached may have executed another program unseen.
		if p.server == s {
			p.closeImage()
		}
	}
	return nil
}

// seizeAll reports whether it found a thread that was not traced.
func (t *Tracer) seizeAll(s *Server) (found bool, err error) {
	pids, err := s.Processes()
	if err != nil {
		return false, err
	}
	for _, pid := range pids {
		// A process that cannot be listed has gone.
		threads, _ := procfs.AllThreads(pid)
		for _, th := range threads {
			fresh, err := t.seize(pid, th.PID)
			if err != nil {
				return false, err
			}
			found = found || fresh
			if p := t.processes[pid]; p != nil {
				p.server = s
			}
		}
	}
	return found, nil
}

// settled reports whether all traced threads of a server are, and interrupts those that are not.
// The kernel would not attach the result of a clone that was under way at the seizure.
func (t *Tracer) settled(s *Server) bool {
	all := true
	for _, th := range t.threads {
		if th.process.server != s || th.settled {
			continue
		}
		th.settled = t.resting(th)
		if !th.settled {
			all = false
			t.interrupt(th)
		}
	}
	return all
}

// resting reports whether a thread is asleep or has ended, and is not about to make a thread or change the program.
func (t *Tracer) resting(th *thread) bool {
	// The line is "running", or begins with the number of the call.
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", th.tid))
	first, _, _ := strings.Cut(string(line), " ")
	call, err := strconv.Atoi(first)
	const fork, vfork = 57, 58
	switch {
	case err != nil || call < 0 || call == fork || call == unix.SYS_EXECVE || call == unix.SYS_EXECVEAT:
		return readStatus(th.tid).ended
	case call == vfork || call == unix.SYS_CLONE || call == unix.SYS_CLONE3:
		// A parent in vfork sleeps for as long as its child is paused.
		return t.hasStoppedChild(th.process)
	}
	return true
}

func (t *Tracer) hasStoppedChild(p *process) bool {
	for _, th := range t.threads {
		if th.listening && th.process != p && readStatus(th.tid).parent == p.pid {
			return true
		}
	}
	return false
}

// seize attaches a thread, and reports whether that was needed. It is no error if the thread has ended.
func (t *Tracer) seize(pid, tid int) (fresh bool, err error) {
	// A first thread vanishes without a report if an untraced one executes a program, so its record proves nothing.
	if t.threads[tid] != nil && tid != pid {
		return false, nil
	}
	// The request waits for an exec in the process, which waits for us to reap the threads that it has killed.
	stopGathering := t.keepGathering()
	err = request(unix.PTRACE_SEIZE, tid, followAll)
	if errors.Is(err, unix.EPERM) {
		// After such an exec, the ID of the first thread belongs to another.
		err = request(unix.PTRACE_SEIZE, tid, followAll)
	}
	stopGathering()
	if err == nil {
		t.forget(tid)
		t.remember(pid, tid)
		return true, nil
	}
	status := readStatus(tid)
	switch {
	case status.ended || errors.Is(err, unix.ESRCH):
	case status.tracer == unix.Gettid():
		t.adopt(tid)
	case status.tracer != 0:
		return false, fmt.Errorf("process %d is being traced by process %d", pid, status.tracer)
	default:
		return false, fmt.Errorf("the kernel refuses to trace process %d: %w", pid, err)
	}
	return false, nil
}

// adopt returns the record of a thread that the kernel may have attached for us, or nil if it is not ours.
func (t *Tracer) adopt(tid int) *thread {
	if th := t.threads[tid]; th != nil {
		return th
	}
	status := readStatus(tid)
	if status.tracer != unix.Gettid() {
		return nil
	}
	known := t.processes[status.process] != nil
	th := t.remember(status.process, tid)
	th.settled = true
	if known {
		return th
	}
	p := th.process
	if parent := t.processes[status.parent]; parent != nil {
		p.server = parent.server
	}
	// A fork has the traps that its parent had at some moment, which can be any that the program ever had.
	p.image, _ = t.openImage(p.pid)
	if p.image != nil {
		for address := range p.image.program.covered {
			p.image.traps[address] = true
		}
	}
	_ = t.refresh(p)
	return th
}

func (t *Tracer) remember(pid, tid int) *thread {
	if t.processes[pid] == nil {
		t.processes[pid] = &process{pid: pid}
	}
	t.threads[tid] = &thread{tid: tid, process: t.processes[pid]}
	return t.threads[tid]
}

// forget drops a thread, and its process with the last one.
func (t *Tracer) forget(tid int) {
	th := t.threads[tid]
	if th == nil {
		return
	}
	delete(t.threads, tid)
	for _, other := range t.threads {
		if other.process == th.process {
			return
		}
	}
	th.process.closeImage()
	delete(t.processes, th.process.pid)
}

// dismiss has each thread of a process that is no longer wanted stop, which detaches it.
func (t *Tracer) dismiss(p *process) {
	for _, th := range t.threads {
		if th.process == p {
			t.interrupt(th)
		}
	}
}

func (t *Tracer) interrupt(th *thread) {
	if err := unix.PtraceInterrupt(th.tid); err != nil {
		t.forget(th.tid)
	}
}

// status is what the kernel says of a thread.
type status struct {
	process, parent, tracer int
	ended                   bool
}

func readStatus(tid int) (s status) {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", tid))
	s.ended = err != nil
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":\t")
		switch key {
		case "State":
			s.ended = strings.HasPrefix(value, "Z") || strings.HasPrefix(value, "X")
		case "Tgid":
			s.process, _ = strconv.Atoi(value)
		case "PPid":
			s.parent, _ = strconv.Atoi(value)
		case "TracerPid":
			s.tracer, _ = strconv.Atoi(value)
		}
	}
	return s
}
