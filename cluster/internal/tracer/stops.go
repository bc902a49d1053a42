//go:build linux

package tracer

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// nudgeInterval is how long a held thread stays stopped at a time.
const nudgeInterval = time.Millisecond

// handle deals with a stop, and lets the thread go on unless it is held.
func (t *Tracer) handle(s stop) {
	th := t.adopt(s.tid)
	if th == nil {
		return
	}
	switch s.event() {
	case 0:
		if s.signal() != unix.SIGTRAP || !t.trapped(th) {
			t.resume(th, s.signal())
		}
		return
	case unix.PTRACE_EVENT_STOP:
		// Any other signal means that the process has been stopped, and must stay so.
		if s.signal() != unix.SIGTRAP && th.process.wanted() {
			th.listening = request(unix.PTRACE_LISTEN, th.tid, 0) == nil
			return
		}
	case unix.PTRACE_EVENT_EXEC:
		t.executed(th)
	default:
		// The child is adopted now in case its parent exits before the child's first stop.
		if child, err := unix.PtraceGetEventMsg(th.tid); err == nil {
			t.adopt(int(child))
		}
	}
	t.resume(th, 0)
}

// resume lets a stopped thread go on with a signal, and detaches it if it is no longer wanted.
func (t *Tracer) resume(th *thread, sig syscall.Signal) {
	th.parked = false
	// A pending trap would kill a detached thread. It stops an attached one again at once.
	if th.process.wanted() || trapPending(th.tid) {
		_ = unix.PtraceCont(th.tid, int(sig))
		return
	}
	if err := request(unix.PTRACE_DETACH, th.tid, uintptr(sig)); err == nil {
		t.forget(th.tid)
	}
}

// executed follows a process into another program. Only one of its threads is left.
func (t *Tracer) executed(th *thread) {
	p := th.process
	for _, other := range t.threads {
		if other.process == p && other != th {
			t.forget(other.tid)
		}
	}
	p.closeImage()
	if !p.wanted() {
		return
	}
	// A program that cannot take traps runs without them.
	p.image, _ = t.openImage(p.pid)
	if p.image != nil {
		for _, b := range p.server.breakpoints {
			_ = b.Bind(p.image.program)
		}
		_ = t.refresh(p)
	}
}

// trapped deals with a SIGTRAP, unless that did not come from a trap of ours.
func (t *Tracer) trapped(th *thread) bool {
	p := th.process
	var regs unix.PtraceRegs
	if p.image == nil || signalCode(th.tid) != sentByKernel || unix.PtraceGetRegs(th.tid, &regs) != nil {
		return false
	}
	at := place{p.image.program, regs.PC() - 1 - p.image.bias}
	if _, ours := at.program.covered[at.address]; !ours {
		return false
	}
	regs.SetPC(regs.PC() - 1)
	_ = unix.PtraceSetRegs(th.tid, &regs)
	if !p.wanted() {
		t.resume(th, 0)
		return true
	}
	s := p.server
	for _, c := range s.coverages {
		c.note(at)
	}
	switch who := p.image.runner(th, &regs); {
	case t.holds(s, at, who):
		t.park(th)
	case s.needs(at):
		t.pass(th, at, &regs)
	default:
		_ = p.image.remove(at.address)
		t.resume(th, 0)
	}
	return true
}

// park leaves a thread at its trap for a moment.
func (t *Tracer) park(th *thread) {
	th.parked = true
	if !t.nudging {
		t.nudging = true
		t.after(nudgeInterval, func() {
			t.nudging = false
			for _, th := range t.threads {
				if th.parked {
					t.resume(th, 0)
				}
			}
		})
	}
}
