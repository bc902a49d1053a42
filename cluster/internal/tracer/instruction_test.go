package tracer

import (
	"testing"

	"golang.org/x/arch/x86/x86asm"
	"pgregory.net/rapid"
)

// target returns the address that an instruction at an address refers to by a distance, if it does.
func target(code []byte, at uint64) (uint64, bool) {
	decoded, err := x86asm.Decode(code, 64)
	if err != nil {
		return 0, false
	}
	for _, arg := range decoded.Args {
		switch arg := arg.(type) {
		case x86asm.Rel:
			return at + uint64(decoded.Len) + uint64(arg), true
		case x86asm.Mem:
			if arg.Base == x86asm.RIP {
				return at + uint64(decoded.Len) + uint64(int32(arg.Disp)), true
			}
		}
	}
	return 0, false
}

func TestAMovedInstructionKeepsItsTarget(t *testing.T) {
	openings := [][]byte{
		{0xe8}, {0xe9}, {0xeb}, {0x74}, {0x0f, 0x85}, {0xff, 0x15}, {0xff, 0x25},
		{0x48, 0x8d, 0x05}, {0x83, 0x3d}, {0x48, 0xc7, 0x05}, {0xf3, 0x0f, 0x6f, 0x05}, {0xf0, 0x0f, 0xb1, 0x0d},
	}
	rapid.Check(t, func(t *rapid.T) {
		var code [maxLength]byte
		n := copy(code[:], rapid.SampledFrom(openings).Draw(t, "opening"))
		// The distance has 24 bits, so that it cannot overflow.
		copy(code[n:], rapid.SliceOfN(rapid.Byte(), 3, 3).Draw(t, "distance"))
		home := rapid.Uint64Range(1<<20, 1<<28).Draw(t, "home")
		const away = 0x40000000
		i, err := decode(code)
		if err != nil {
			t.Fatal(err)
		}
		want, refers := target(code[:], home)
		got, _ := target(i.moved(home, away), away)
		if !refers || i.next(got, home, away) != want {
			t.Fatalf("% x at %#x refers to %#x, and moved to %#x", code, home, want, i.next(got, home, away))
		}
		if i.code != code {
			t.Fatal("moving has changed the original")
		}
	})
}

func TestInstructionsThatCannotBeMovedAreRefused(t *testing.T) {
	for name, code := range map[string][maxLength]byte{"syscall": {0x0f, 0x05}, "int3": {trap}, "pushf": {0x9c}, "invalid": {0x06}} {
		if _, err := decode(code); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte{0xc5, 0xfa, 0x7e, 0x05})
	f.Add([]byte{0x48, 0x83, 0x3d})
	f.Fuzz(func(t *testing.T, data []byte) {
		var code [maxLength]byte
		copy(code[:], data)
		if i, err := decode(code); err == nil && i.moved(1<<20, 1<<21)[0] != code[0] {
			t.Errorf("moving % x has changed its first byte", code)
		}
	})
}
