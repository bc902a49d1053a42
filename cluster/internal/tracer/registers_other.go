//go:build linux && !amd64

package tracer

import "golang.org/x/sys/unix"

// Open refuses every program on other architectures, so no trap leads here.

func stackPointer(*unix.PtraceRegs) uint64      { return 0 }
func goroutineRegister(*unix.PtraceRegs) uint64 { return 0 }
func goroutineVariable(*unix.PtraceRegs) uint64 { return 0 }
