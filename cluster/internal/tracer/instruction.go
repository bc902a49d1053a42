package tracer

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

const (
	// trap is the instruction INT3.
	trap = 0xcc
	// maxLength is that of the longest x86 instruction.
	maxLength = 15
)

// instruction is what it takes to run an x86-64 instruction at another address.
type instruction struct {
	// code begins with the instruction.
	code [maxLength]byte
	// displacement is the place in code of 32 bits that count from the instruction's own address, or 0.
	displacement int
	// short marks a jump whose distance is too narrow to be adjusted beforehand.
	short bool
	// call marks an instruction that pushes the address after it, which is length further on.
	call   bool
	length int
}

// vectorPrefixes gives the length of a VEX or EVEX prefix by its first byte.
var vectorPrefixes = map[byte]int{0xc5: 2, 0xc4: 3, 0x62: 4}

// endBranch is ENDBR64, with which C compilers begin functions.
var endBranch = []byte{0xf3, 0x0f, 0x1e, 0xfa}

func decode(code [maxLength]byte) (instruction, error) {
	i := instruction{code: code}
	// The decoder does not know all of these. None of them jumps.
	if bytes.HasPrefix(code[:], endBranch) {
		return i, nil
	}
	if prefix, ok := vectorPrefixes[code[0]]; ok {
		const modeAndBase, relative = 0xc7, 0x05
		if operands := prefix + 1; code[operands]&modeAndBase == relative {
			i.displacement = operands + 1
		}
		return i, nil
	}
	decoded, err := x86asm.Decode(code[:], 64)
	if err != nil || decoded.Op == 0 {
		return i, fmt.Errorf("the instruction in % x is unknown", code)
	}
	switch decoded.Op {
	// These can block, or would see or undo the single step.
	case x86asm.SYSCALL, x86asm.SYSENTER, x86asm.INT, x86asm.ICEBP, x86asm.PUSHF, x86asm.PUSHFQ, x86asm.POPF, x86asm.POPFQ, x86asm.XBEGIN:
		return i, fmt.Errorf("the instruction %v cannot be run at another address", decoded.Op)
	case x86asm.CALL:
		i.call, i.length = true, decoded.Len
	}
	if decoded.PCRel == 4 {
		i.displacement = decoded.PCRelOff
	}
	i.short = decoded.PCRel != 0 && decoded.PCRel != 4
	return i, nil
}

// moved returns code that does at away what the instruction does at home.
func (i instruction) moved(home, away uint64) []byte {
	if i.displacement != 0 {
		field := i.code[i.displacement:]
		binary.LittleEndian.PutUint32(field, binary.LittleEndian.Uint32(field)+uint32(home-away))
	}
	return i.code[:]
}

// next returns where a thread belongs that the moved instruction has left at pc.
func (i instruction) next(pc, home, away uint64) uint64 {
	if i.short || pc-away <= maxLength {
		return pc - away + home
	}
	return pc
}
