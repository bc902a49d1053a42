package jepsen

import (
	"fmt"
	"math"
	"time"
)

// A record is one event, as any format gives it.
type record struct {
	process       int64
	ending        ending
	f, key, value Value
	time          time.Duration
	timed, final  bool
}

func endingOf(name []byte) (ending, bool) {
	switch string(name) {
	case "invoke":
		return typeInvoke, true
	case "ok":
		return typeOK, true
	case "fail":
		return typeFail, true
	case "info":
		return typeInfo, true
	}
	return 0, false
}

const knownTypes = "invoke, ok, fail or info"

// A pairer joins each completion to its invocation.
type pairer struct {
	h    *History
	open map[int32]*Op
	now  time.Duration
}

func newPairer(h *History) *pairer { return &pairer{h: h, open: map[int32]*Op{}} }

func (p *pairer) size() int64 { return 32 * int64(len(p.open)) }

// reset forgets the operations so far.
func (p *pairer) reset() {
	*p.h = History{values: p.h.values}
	*p = *newPairer(p.h)
}

func (p *pairer) add(r *record, line int) error {
	h := p.h
	bad := func(format string, args ...any) error { return &Error{Line: line, Cause: fmt.Sprintf(format, args...)} }
	if r.process != int64(int32(r.process)) {
		return bad("the process number %d is too large", r.process)
	}
	if _, ok := h.Name(r.f); !ok {
		return bad("f must be a keyword or a string, not %s", h.Brief(r.f))
	}
	if r.timed {
		p.now, h.Timed = max(p.now, r.time), true
	}
	event := Event{Time: p.now, Position: int32(h.Events), Line: int32(min(line, math.MaxInt32))}
	h.Events++

	process := int32(r.process)
	op := p.open[process]
	switch {
	case r.ending == typeInvoke && op != nil:
		return bad("process %d invokes an operation while its %s of line %d is still open", process, h.Brief(op.F), op.Call.Line)
	case r.ending == typeInvoke:
		op = h.grow()
		*op = Op{Call: event, Process: process, F: r.f, Key: r.key, In: r.value, Final: r.final}
		p.open[process] = op
		return nil
	case op == nil:
		return bad("a completion with no invocation: process %d has no operation open", process)
	case r.f != op.F:
		return bad("process %d completes a %s, but invoked a %s on line %d", process, h.Brief(r.f), h.Brief(op.F), op.Call.Line)
	case r.key != Nil && r.key != op.Key && h.Text(r.key) != h.Text(op.Key):
		return bad("process %d completes on key %s, but invoked on key %s on line %d", process, h.Brief(r.key), h.Brief(op.Key), op.Call.Line)
	}
	delete(p.open, process)
	op.Return, op.ending, op.Final = event, r.ending, op.Final || r.final
	if r.ending == typeOK {
		op.Out = r.value
	}
	return nil
}

func (h *History) grow() *Op {
	last := len(h.chunks) - 1
	if last < 0 || len(h.chunks[last]) == cap(h.chunks[last]) {
		// Small files get small chunks.
		h.chunks, last = append(h.chunks, make([]Op, 0, min(max(h.ops, 128), 8192))), last+1
	}
	h.chunks[last] = append(h.chunks[last], Op{})
	h.ops++
	return &h.chunks[last][len(h.chunks[last])-1]
}
