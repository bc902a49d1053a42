//go:build linux

package vdso

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/prometheus/procfs"
)

// Image is this kernel's vDSO, untouched. Every 64-bit process has the same.
type Image struct {
	content []byte
	// shim is where the shim goes, and jumps holds the instruction for each function's start.
	shim  int64
	jumps map[int64][]byte
}

// Load reads the caller's own vDSO, and plans the change to it.
func Load() (*Image, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("clocks can be shifted only on amd64, and this is %s", runtime.GOARCH)
	}
	content, err := readOwn()
	if err != nil {
		return nil, fmt.Errorf("read the vDSO: %w", err)
	}
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("parse the vDSO: %w", err)
	}
	// After the loaded segment come only section headers, which no running program reads.
	image := &Image{content: content, shim: int64(len(content) - shimSize), jumps: map[int64][]byte{}}
	var origin uint64
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_LOAD {
			continue
		}
		origin = segment.Vaddr - segment.Off
		if int64(segment.Off+segment.Memsz) > image.shim {
			return nil, errors.New("this kernel's vDSO has no room to spare")
		}
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, fmt.Errorf("parse the vDSO: %w", err)
	}
	for _, symbol := range symbols {
		if entry, ok := entries[symbol.Name]; ok && symbol.Size >= jumpSize {
			at := int64(symbol.Value - origin)
			image.jumps[at] = jump(at, image.shim+entry)
		}
	}
	if len(image.jumps) != len(entries) {
		return nil, errors.New("this kernel's vDSO lacks one of clock_gettime, gettimeofday and time")
	}
	return image, nil
}

func readOwn() ([]byte, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	maps, err := self.ProcMaps()
	if err != nil {
		return nil, err
	}
	for _, m := range maps {
		if m.Pathname != "[vdso]" {
			continue
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil, err
		}
		content := make([]byte, m.EndAddr-m.StartAddr)
		_, err = memory.ReadAt(content, int64(m.StartAddr))
		return content, errors.Join(err, memory.Close())
	}
	return nil, errors.New("the kernel maps none")
}
