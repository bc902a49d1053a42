package symbols

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// ErrUnsupported marks a file in which no point can be set, whatever its name.
var ErrUnsupported = errors.New("crash points need an ELF executable for amd64")

func openELF(data []byte) (*elf.File, error) {
	if bytes.HasPrefix(data, []byte("#!")) {
		return nil, fmt.Errorf("%w, and this is a script", ErrUnsupported)
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	if file.Machine != elf.EM_X86_64 || file.Class != elf.ELFCLASS64 || file.Data != elf.ELFDATA2LSB {
		return nil, fmt.Errorf("%w, and this one is for %s", ErrUnsupported, strings.ToLower(strings.TrimPrefix(file.Machine.String(), "EM_")))
	}
	return file, nil
}

// An image is a program's memory as it would be if loaded at the linker's addresses.
type image struct {
	entry    uint64
	segments []segment
}

type segment struct {
	addr  uint64
	data  view
	flags elf.ProgFlag
}

// load takes over data, and writes to it.
func load(file *elf.File, data view) *image {
	im := &image{entry: file.Entry}
	for _, prog := range file.Progs {
		if prog.Type == elf.PT_LOAD {
			im.segments = append(im.segments, segment{prog.Vaddr, data.from(prog.Off).first(prog.Filesz), prog.Flags})
		}
	}
	// In a position-independent program, some linkers leave every pointer for the loader to fill in.
	const relocationSize = 24
	for _, section := range file.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // ELF's own word
			continue
		}
		for r := data.from(section.Offset).first(section.FileSize); len(r) >= relocationSize; r = r[relocationSize:] {
			target := im.at(r.u64(0), elf.PF_W)
			if elf.R_X86_64(r.u32(8)) == elf.R_X86_64_RELATIVE && len(target) >= 8 {
				binary.LittleEndian.PutUint64(target, r.u64(16))
			}
		}
	}
	return im
}

// at returns the memory from addr to the end of its segment, if that has the flags.
func (im *image) at(addr uint64, flags elf.ProgFlag) view {
	for _, s := range im.segments {
		if addr-s.addr < uint64(len(s.data)) && s.flags&flags == flags {
			return s.data[addr-s.addr:]
		}
	}
	return nil
}

func (im *image) isCode(addr uint64) bool { return len(im.at(addr, elf.PF_X)) > 0 }

// A view is bytes that read as zero beyond their end, so that no offset in a damaged file can cause a panic.
type view []byte

func (v view) from(offset uint64) view { return v[min(offset, uint64(len(v))):] }
func (v view) first(n uint64) view     { return v[:min(n, uint64(len(v)))] }

func (v view) u64(offset uint64) uint64 {
	var word [8]byte
	copy(word[:], v.from(offset))
	return binary.LittleEndian.Uint64(word[:])
}

func (v view) u32(offset uint64) uint64 { return uint64(uint32(v.u64(offset))) }
func (v view) u8(offset uint64) uint64  { return uint64(uint8(v.u64(offset))) }

// text returns the string that starts at offset and ends with a zero byte.
func (v view) text(offset uint64) string {
	const longest = 1 << 16
	s, _, _ := bytes.Cut(v.from(offset).first(longest), []byte{0})
	return string(s)
}
