// Package relink points a dynamically linked program at another loader and other
// libraries, so that it needs no wrapper and no environment variable to find them.
package relink

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// segmentAlign is the largest page size of any Linux architecture.
const segmentAlign = 64 << 10

// Links is where a relinked program finds what it needs.
type Links struct {
	Loader string
	Dir    string
	// Needed may name every library, indirect ones too. Loading them on the
	// program's behalf overrules search paths built into other libraries.
	Needed []string
}

// Patch works out how to change a program so that it uses other links: head
// replaces the start of the file, and tail is appended.
//
// The loader's name, the string table and the dynamic section cannot grow where
// they are, so new ones go in a segment at the end. No code or data moves.
func Patch(f *os.File, exe *elf.File, to Links) (head, tail []byte, err error) {
	if exe.Class != elf.ELFCLASS64 {
		return nil, nil, errors.New("it is a 32-bit program")
	}
	if !slices.ContainsFunc(exe.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, nil, errors.New("it names no loader")
	}
	info, err := f.Stat()
	if err != nil {
		return nil, nil, err
	}
	var header elf.Header64
	if err := binary.Read(io.NewSectionReader(f, 0, info.Size()), exe.ByteOrder, &header); err != nil {
		return nil, nil, err
	}
	head = make([]byte, header.Phoff+uint64(len(exe.Progs)*binary.Size(elf.Prog64{})))
	if _, err := f.ReadAt(head, 0); err != nil {
		return nil, nil, err
	}
	progs := make([]elf.Prog64, len(exe.Progs))
	if _, err := binary.Decode(head[header.Phoff:], exe.ByteOrder, progs); err != nil {
		return nil, nil, err
	}

	var memoryEnd uint64
	for _, p := range exe.Progs {
		if p.Type == elf.PT_LOAD {
			memoryEnd = max(memoryEnd, p.Vaddr+p.Memsz)
		}
	}
	offset, address := alignUp(uint64(info.Size()), segmentAlign), alignUp(memoryEnd, segmentAlign)
	// part describes size bytes of the new segment. The loader writes to it.
	part := func(kind elf.ProgType, start, size int, align uint64) elf.Prog64 {
		at := address + uint64(start)
		return elf.Prog64{
			Type: uint32(kind), Flags: uint32(elf.PF_R | elf.PF_W), Align: align,
			Off: offset + uint64(start), Vaddr: at, Paddr: at, Filesz: uint64(size), Memsz: uint64(size),
		}
	}

	entries, names, err := readDynamic(exe)
	if err != nil {
		return nil, nil, err
	}
	spare := spareEntry(progs, uint64(len(names)))
	if spare < 0 {
		return nil, nil, errors.New("its header has no room for another segment")
	}
	entries, names = redirect(entries, names, address, to)
	loaderAt := len(names)
	segment := append(names, to.Loader+"\x00"...)
	segment = append(segment, make([]byte, -len(segment)&7)...)
	dynamicAt := len(segment)
	segment, err = binary.Append(segment, exe.ByteOrder, entries)
	if err != nil {
		return nil, nil, err
	}
	progs[find(progs, elf.PT_INTERP)] = part(elf.PT_INTERP, loaderAt, len(to.Loader)+1, 1)
	progs[find(progs, elf.PT_DYNAMIC)] = part(elf.PT_DYNAMIC, dynamicAt, len(segment)-dynamicAt, 8)

	// Loadable segments must stay in order of address.
	progs = append(slices.Delete(progs, spare, spare+1), part(elf.PT_LOAD, 0, len(segment), segmentAlign))
	if _, err := binary.Encode(head[header.Phoff:], exe.ByteOrder, progs); err != nil {
		return nil, nil, err
	}
	return head, append(make([]byte, offset-uint64(info.Size())), segment...), nil
}

// spareEntry picks the entry that gives way to the new segment, since the table
// of segments cannot grow either. It returns -1 if there is none.
func spareEntry(progs []elf.Prog64, stringTableSize uint64) int {
	// A program that was relinked before ends with a segment that holds only its
	// string table, its loader's name and its dynamic section. All are replaced.
	last, loader, dynamic := progs[len(progs)-1], progs[find(progs, elf.PT_INTERP)], progs[find(progs, elf.PT_DYNAMIC)]
	if elf.ProgType(last.Type) == elf.PT_LOAD &&
		loader.Vaddr == last.Vaddr+stringTableSize &&
		dynamic.Vaddr == alignUp(loader.Vaddr+loader.Memsz, 8) &&
		dynamic.Vaddr+dynamic.Memsz == last.Vaddr+last.Memsz {
		return len(progs) - 1
	}
	// This one only hardens the program. The notes are the last resort, since some
	// programs, Scylla among them, abort if they cannot read their build ID there.
	if relro := find(progs, elf.PT_GNU_RELRO); relro >= 0 {
		return relro
	}
	return find(progs, elf.PT_NOTE)
}

// readDynamic returns the dynamic section, without its end mark, and its string
// table. It goes by segments, as a stripped program may have no section headers.
func readDynamic(exe *elf.File) (entries []elf.Dyn64, names []byte, err error) {
	i := slices.IndexFunc(exe.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC })
	if i < 0 {
		return nil, nil, errors.New("it has a loader but no dynamic section")
	}
	var address, size uint64
	for section := exe.Progs[i].Open(); ; {
		var entry elf.Dyn64
		if err := binary.Read(section, exe.ByteOrder, &entry); err != nil {
			return nil, nil, err
		}
		tag := elf.DynTag(entry.Tag)
		if tag == elf.DT_NULL {
			break
		}
		switch tag {
		case elf.DT_STRTAB:
			address = entry.Val
		case elf.DT_STRSZ:
			size = entry.Val
		}
		entries = append(entries, entry)
	}
	for _, p := range exe.Progs {
		if p.Type == elf.PT_LOAD && p.Vaddr <= address && address+size <= p.Vaddr+p.Filesz {
			var table bytes.Buffer
			_, err := io.CopyN(&table, io.NewSectionReader(p, int64(address-p.Vaddr), int64(size)), int64(size))
			return entries, table.Bytes(), err
		}
	}
	return nil, nil, errors.New("it has no string table")
}

// redirect returns a whole dynamic section for the new links, and its string
// table, which will be loaded at address. Old strings keep their offsets.
func redirect(old []elf.Dyn64, names []byte, address uint64, to Links) ([]elf.Dyn64, []byte) {
	var entries []elf.Dyn64
	add := func(tag elf.DynTag, value uint64) { entries = append(entries, elf.Dyn64{Tag: int64(tag), Val: value}) }
	addName := func(tag elf.DynTag, name string) {
		add(tag, uint64(len(names)))
		names = append(names, name+"\x00"...)
	}
	for _, entry := range old {
		switch tag := elf.DynTag(entry.Tag); tag {
		case elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_STRTAB, elf.DT_STRSZ:
		default:
			add(tag, entry.Val)
		}
	}
	for _, name := range to.Needed {
		addName(elf.DT_NEEDED, name)
	}
	// Unlike DT_RUNPATH, this outranks an image's LD_LIBRARY_PATH.
	addName(elf.DT_RPATH, to.Dir)
	add(elf.DT_STRTAB, address)
	add(elf.DT_STRSZ, uint64(len(names)))
	add(elf.DT_NULL, 0)
	return entries, names
}

func find(progs []elf.Prog64, kind elf.ProgType) int {
	return slices.IndexFunc(progs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == kind })
}

func alignUp(n, to uint64) uint64 { return (n + to - 1) / to * to }
