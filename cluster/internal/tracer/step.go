//go:build linux

package tracer

import (
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// pass has a thread run the instruction under a trap, counts the hit, and lets the thread go on.
func (t *Tracer) pass(th *thread, at place, regs *unix.PtraceRegs) {
	image, server := th.process.image, th.process.server
	instruction := at.program.instructions[at.address]
	home, away := at.address+image.bias, at.program.entry+image.bias
	saved := make([]byte, maxLength)
	// The memory fails only once the process is ending, or has executed another program.
	if image.read(away, saved) != nil || image.write(away, instruction.moved(home, away)) != nil {
		t.resume(th, 0)
		return
	}
	regs.SetPC(away)
	_ = unix.PtraceSetRegs(th.tid, regs)
	// Go signals a thread again and again until it can preempt it, so a step that gave way to signals might never be made.
	unblock := blockSignals(th.tid)
	fault, alive := t.step(th, away, regs)
	_ = image.write(away, saved)
	if !alive {
		return
	}
	unblock()
	regs.SetPC(instruction.next(regs.PC(), home, away))
	_ = unix.PtraceSetRegs(th.tid, regs)
	if fault == 0 {
		if instruction.call {
			_ = image.writeWord(stackPointer(regs), home+uint64(instruction.length))
		}
		server.count(at)
	}
	t.resume(th, fault)
}

// step has a thread run the instruction at an address, and updates regs. It
// returns the signal that the instruction has raised instead, if any.
func (t *Tracer) step(th *thread, address uint64, regs *unix.PtraceRegs) (fault syscall.Signal, alive bool) {
	var (
		deliver     syscall.Signal
		interrupted bool
	)
	for {
		if request(unix.PTRACE_SINGLESTEP, th.tid, uintptr(deliver)) != nil {
			return 0, false
		}
		s, stopped := t.awaitStop(th)
		deliver = 0
		switch {
		case !stopped:
			return 0, false
		case s.event() == unix.PTRACE_EVENT_STOP:
			interrupted = true
			continue
		case s.event() != 0:
			// Another thread has executed a program, and taken this one's ID.
			t.stops = append(t.stops, s)
			return 0, false
		case s.signal() == unix.SIGSTOP:
			deliver = unix.SIGSTOP
			continue
		case unix.PtraceGetRegs(th.tid, regs) != nil:
			return 0, false
		case s.signal() != unix.SIGTRAP || signalCode(th.tid) <= 0:
			fault = s.signal()
		case regs.PC() == address:
			// An instruction with a repeat prefix takes a step for each round.
			continue
		}
		if interrupted {
			// If the process was stopped meanwhile, the thread reports that again.
			_ = unix.PtraceInterrupt(th.tid)
		}
		return fault, true
	}
}

// awaitStop waits until a thread stops or ends. The stops of others stay queued.
func (t *Tracer) awaitStop(th *thread) (stop, bool) {
	for t.threads[th.tid] == th && t.wait(0) {
		if i := slices.IndexFunc(t.stops, func(s stop) bool { return s.tid == th.tid }); i >= 0 {
			s := t.stops[i]
			t.stops = slices.Delete(t.stops, i, i+1)
			return s, true
		}
	}
	return stop{}, false
}
