// Package linearizability decides whether concurrent operations can be put in
// one order that respects both real time and a sequential model.
//
// A general search runs out of memory just when many operations time out, which
// is when bugs happen. So each key gets the cheapest method that is exact for
// it: no search where every written value is unique, a pruned one for
// a register whose values repeat, and Porcupine for any other Model. Every
// search has a Budget, and every violation a witness of a few operations.
package linearizability

import (
	"context"

	"github.com/sunder-harness/sunder/checkers"
)

// Register is the history of one key that is read, written and compared-and-set.
type Register struct {
	// Key may be empty if there is only one.
	Key string
	// Ops are in the order of their calls.
	Ops []RegisterOp
	// Name spells a value.
	Name func(value int32) string
	// Lock has findings speak of a lock, which is acquired by a compare-and-set
	// from 0 to 1, and released by one from 1 to 0.
	Lock bool
}

// RegisterOp is an operation on a Register. Values are numbered densely within
// their key, and 0 is the one that the register starts with.
type RegisterOp struct {
	Span
	// Old is what a compare-and-set expects, and Value what was read or written.
	Old, Value int32
	F          Func
	// Failed means that the operation did not happen and observed nothing. It
	// serves only to explain where an impossible value came from.
	Failed bool
}

// Func is what a RegisterOp does.
type Func uint8

// The functions of a register.
const (
	Read Func = iota
	Write
	CAS
)

// writes reports whether the operation changes the register, if it happens.
func (op RegisterOp) writes() bool { return op.F != Read && !op.Failed }

// changes is like writes, but takes a compare-and-set of v to v as a read.
func (op RegisterOp) changes() bool { return op.writes() && (op.F == Write || op.Old != op.Value) }

// doneBy reports whether the operation had succeeded at a position.
func (op RegisterOp) doneBy(position int32) bool { return op.Return <= position && !op.Failed }

// saw is the value that a read or a compare-and-set found.
func (op RegisterOp) saw() int32 {
	if op.F == CAS {
		return op.Old
	}
	return op.Value
}

func valueCount(ops []RegisterOp) int {
	var most int32
	for _, op := range ops {
		most = max(most, op.Old, op.Value)
	}
	return int(most) + 1
}

// end is later than every event, but earlier than Never.
const end = Never - 1

// none stands for no operation.
const none = -1

// CheckRegisters judges independent registers.
func CheckRegisters(ctx context.Context, registers []Register, log Log, b Budget) checkers.Report {
	var ops int
	for _, r := range registers {
		ops += len(r.Ops)
	}
	return checkKeys(ctx, len(registers), ops, b, func(ctx context.Context, key int, memory int64) (*breach, error) {
		r := registers[key]
		c, err := checkRegister(ctx, r.Ops, memory)
		return c.breach(r, log), err
	})
}

func checkRegister(ctx context.Context, ops []RegisterOp, memory int64) (*conflict, error) {
	if z := newZones(ops); z != nil {
		return z.earliest(ctx), nil
	}
	return checkRepeated(ctx, ops, memory)
}
