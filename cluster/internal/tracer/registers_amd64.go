//go:build linux

package tracer

import "golang.org/x/sys/unix"

func stackPointer(regs *unix.PtraceRegs) uint64 { return regs.Rsp }

// goroutineRegister holds the running goroutine's address from Go 1.17 on.
func goroutineRegister(regs *unix.PtraceRegs) uint64 { return regs.R14 }

// goroutineVariable is where earlier versions keep that address, in the thread's own storage.
func goroutineVariable(regs *unix.PtraceRegs) uint64 { return regs.Fs_base - 8 }
