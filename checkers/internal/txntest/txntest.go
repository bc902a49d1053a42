// Package txntest makes histories of list-append transactions for tests, from a
// simulated store.
package txntest

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/sunder-harness/sunder/history"
)

// Txn is a transaction as its client saw it.
type Txn struct {
	Process int
	// Call and Return are positions among the events of the history.
	Call, Return int
	Outcome      history.Outcome
	Ops          []Op
}

// Op is an append of Element, or a read of List. Elements count from 1 in each key.
type Op struct {
	Append       bool
	Key, Element int
	List         []int
}

// Corrupt changes one read or one outcome, as a broken store might. The history
// may still be valid afterwards.
func Corrupt(rng *rand.Rand, txns []Txn) {
	t := &txns[rng.IntN(len(txns))]
	op := &t.Ops[rng.IntN(len(t.Ops))]
	if op.Append || t.Outcome != history.OK {
		if t.Outcome == history.OK && rng.IntN(4) == 0 {
			t.Outcome = history.Fail
		}
		return
	}
	var longest, appended []int
	for _, other := range txns {
		for _, o := range other.Ops {
			switch {
			case o.Key != op.Key:
			case o.Append:
				appended = append(appended, o.Element)
			case len(o.List) > len(longest):
				longest = o.List
			}
		}
	}
	rng.Shuffle(len(appended), func(i, j int) { appended[i], appended[j] = appended[j], appended[i] })
	switch draw := rng.IntN(20); {
	case draw == 0:
		op.List = append(slices.Clip(op.List), 1+rng.IntN(len(appended)+1))
	case draw < 4:
		op.List = appended[:rng.IntN(len(appended)+1)]
	default:
		whole := slices.Concat(longest, slices.DeleteFunc(appended, func(e int) bool { return slices.Contains(longest, e) }))
		op.List = whole[:rng.IntN(len(whole)+1)]
	}
}

// WriteEDN writes the history as Jepsen would. For registers, an append becomes a
// write and a read returns the last element.
func WriteEDN(w io.Writer, txns []Txn, registers bool) error {
	byEvent := make([]*Txn, 2*len(txns))
	for i := range txns {
		byEvent[txns[i].Call], byEvent[txns[i].Return] = &txns[i], &txns[i]
	}
	types := map[history.Outcome]string{history.OK: "ok", history.Fail: "fail", history.Unknown: "info"}
	out := bufio.NewWriter(w)
	for index, t := range byEvent {
		kind := "invoke"
		if index == t.Return {
			kind = types[t.Outcome]
		}
		line := fmt.Appendf(out.AvailableBuffer(), "{:index %d, :time %d, :type :%s, :process %d, :f :txn, :value [", index, 100_000*index, kind, t.Process)
		for i, op := range t.Ops {
			if i > 0 {
				line = append(line, ' ')
			}
			line = op.appendEDN(line, kind == "ok", registers)
		}
		_, _ = out.Write(append(line, "]}\n"...)) // Flush reports it
	}
	return out.Flush()
}

func (op Op) appendEDN(b []byte, ok, register bool) []byte {
	switch {
	case op.Append && register:
		return fmt.Appendf(b, "[:w %d %d]", op.Key, op.Element)
	case op.Append:
		return fmt.Appendf(b, "[:append %d %d]", op.Key, op.Element)
	case !ok || len(op.List) == 0:
		return fmt.Appendf(b, "[:r %d nil]", op.Key)
	case register:
		return fmt.Appendf(b, "[:r %d %d]", op.Key, op.List[len(op.List)-1])
	}
	b = fmt.Appendf(b, "[:r %d [", op.Key)
	for _, element := range op.List {
		b = append(strconv.AppendInt(b, int64(element), 10), ' ')
	}
	return append(b[:len(b)-1], "]]"...)
}
