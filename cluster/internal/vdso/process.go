//go:build linux

package vdso

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrBusy means that a thread is running, or stands within the bytes to be replaced.
var ErrBusy = errors.New("the process is in the middle of reading the clock")

// Process is the vDSO of one process, until that executes another program.
// Newer kernels let only a thread that traces the process call Hook, Unhook and Shift.
type Process struct {
	*Image
	pid    int
	memory *os.File
	base   int64
	// seen is what the process's copy held when it was opened.
	seen []byte
}

// Open finds the vDSO of a process that the caller may trace.
func (i *Image) Open(pid int) (*Process, error) {
	memory, err := os.OpenFile(fmt.Sprintf("/proc/%d/mem", pid), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	p := &Process{Image: i, pid: pid, memory: memory, seen: make([]byte, len(i.content))}
	p.base, err = locate(pid)
	if err == nil {
		_, err = memory.ReadAt(p.seen, p.base)
	}
	const elfHeader = 64
	if err == nil && !bytes.Equal(p.seen[:elfHeader], i.content[:elfHeader]) {
		err = fmt.Errorf("process %d has another vDSO than the agent", pid)
	}
	if err != nil {
		return nil, errors.Join(err, memory.Close())
	}
	return p, nil
}

func locate(pid int) (int64, error) {
	const atSysinfoEhdr = 33
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", pid))
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(vector, 16) {
		if len(pair) == 16 && binary.LittleEndian.Uint64(pair) == atSysinfoEhdr {
			return int64(binary.LittleEndian.Uint64(pair[8:])), nil
		}
	}
	return 0, fmt.Errorf("process %d has no 64-bit vDSO", pid)
}

// Close lets go of the process, and leaves it as it is.
func (p *Process) Close() error { return p.memory.Close() }

// Hooked reports whether the process had the shim in use when it was opened.
func (p *Process) Hooked() bool {
	for at, instruction := range p.jumps {
		if bytes.HasPrefix(p.seen[at:], instruction) {
			return true
		}
	}
	return false
}

// Hook shifts the clock of a process that is stopped.
func (p *Process) Hook(offset time.Duration) error {
	if err := p.standsClear(); err != nil {
		return err
	}
	shim := make([]byte, shimSize)
	copy(shim[slotsAt:], slot(offset))
	copy(shim[codeAt:], code)
	err := p.write(p.shim, shim)
	for at, instruction := range p.jumps {
		if err == nil {
			err = p.write(at, instruction)
		}
	}
	return err
}

// Unhook gives a stopped process the true time again. The shim stays, for a thread that is inside it.
func (p *Process) Unhook() error {
	err := p.standsClear()
	for at := range p.jumps {
		if err == nil {
			err = p.write(at, p.content[at:at+jumpSize])
		}
	}
	return err
}

// Shows reports whether a hooked process had an offset when it was opened.
func (p *Process) Shows(offset time.Duration) bool {
	return bytes.HasPrefix(p.seen[p.shim+slotsAt+p.selected():], slot(offset))
}

func (p *Process) selected() int64 { return int64(p.seen[p.shim+selectorAt] & slotSize) }

// Shift changes the offset of a hooked process, which may be running.
func (p *Process) Shift(offset time.Duration) error {
	other := p.selected() ^ slotSize
	if err := p.write(p.shim+slotsAt+other, slot(offset)); err != nil {
		return err
	}
	return p.write(p.shim+selectorAt, []byte{byte(other)})
}

// write reads the bytes back, which is the probe of each process that a clock fault reaches.
func (p *Process) write(at int64, data []byte) error {
	if _, err := p.memory.WriteAt(data, p.base+at); err != nil {
		return err
	}
	written := make([]byte, len(data))
	if _, err := p.memory.ReadAt(written, p.base+at); err != nil {
		return err
	}
	if !bytes.Equal(written, data) {
		return fmt.Errorf("the vDSO of process %d did not take the change", p.pid)
	}
	return nil
}

// standsClear makes sure that no thread will go on in the middle of a new instruction.
func (p *Process) standsClear() error {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", p.pid))
	if err != nil {
		return err
	}
	for _, thread := range threads {
		content, err := os.ReadFile(thread)
		if err != nil {
			return err
		}
		// The line is "running", or ends with the program counter.
		line := strings.TrimSpace(string(content))
		counter, err := strconv.ParseInt(line[strings.LastIndexByte(line, ' ')+1:], 0, 64)
		if err != nil {
			return ErrBusy
		}
		for at := range p.jumps {
			if into := counter - p.base - at; into > 0 && into < jumpSize {
				return ErrBusy
			}
		}
	}
	return nil
}
