package linearizability

import (
	"cmp"
	"context"
	"slices"
)

// zones decides a register whose written values are unique, with no search.
// Every observation then names its write, so the operations fall into chains: a
// write, its reads, the compare-and-set that replaces it, that one's reads, and
// so on. A chain must run in order and without interruption, and two chains
// conflict if each has an operation that returned before one of the other's was
// called. This is Gibbons and Korach's test, extended over compare-and-set.
type zones struct {
	ops []RegisterOp
	// writer is each value's write or compare-and-set.
	writer []int32
	// horizon is the position up to which completions count. Later operations
	// are taken as unknown, which can hide a violation but never makes one.
	horizon int32
	values  []link
	chains  []chain
}

// A link is what is known about one value. Operations are given by index.
type link struct {
	// cause is a completed operation which shows that the value was there.
	cause int32
	// next is the compare-and-set that replaced it.
	next int32
	// firstRead returned first, and lastRead was called last.
	firstRead, lastRead int32
	chained             bool
}

// A chain is named by its first value. Its zone lies between its earliest
// return and its latest call, and is forward if the return comes first.
type chain struct{ head, firstReturn, lastCall int32 }

// newZones returns nil if some value is written twice, or the initial one at all.
func newZones(ops []RegisterOp) *zones {
	writer := slices.Repeat([]int32{none}, valueCount(ops))
	for i, op := range ops {
		if !op.writes() {
			continue
		}
		if op.Value == 0 || writer[op.Value] != none {
			return nil
		}
		writer[op.Value] = int32(i)
	}
	return &zones{ops: ops, writer: writer, values: make([]link, len(writer))}
}

// earliest finds the violation that the shortest prefix holds. Later ones are
// often its echoes, and would blame the wrong operation.
func (z *zones) earliest(ctx context.Context) *conflict {
	c := z.check(end)
	// A lone violation is usual, so try just below it before bisecting.
	for valid, bisect := int32(-1), false; c != nil && valid+1 < c.at && ctx.Err() == nil; bisect = !bisect {
		horizon := c.at - 1
		if bisect {
			horizon = valid + (c.at-valid)/2
		}
		if earlier := z.check(horizon); earlier != nil {
			c = earlier
		} else {
			valid = horizon
		}
	}
	return c
}

func (z *zones) check(horizon int32) *conflict {
	z.horizon = horizon
	for _, step := range []func() *conflict{z.trace, z.walk, z.overlap} {
		if c := step(); c != nil {
			for _, i := range c.witness() {
				if z.ops[i].doneBy(horizon) {
					c.at = max(c.at, z.ops[i].Return)
				}
			}
			return c
		}
	}
	return nil
}

// ret is an operation's return, as known at the horizon.
func (z *zones) ret(i int32) int32 {
	if r := z.ops[i].Return; r <= z.horizon {
		return r
	}
	return Never
}

// trace finds the values that were certainly there, and links each to the next.
func (z *zones) trace() *conflict {
	for v := range z.values {
		z.values[v] = link{cause: none, next: none, firstRead: none, lastRead: none}
	}
	for n, op := range z.ops {
		if op.Call > z.horizon {
			break
		}
		if !op.doneBy(z.horizon) {
			continue
		}
		i := int32(n)
		if l := &z.values[op.Value]; op.F == Read {
			if l.firstRead == none || op.Return < z.ops[l.firstRead].Return {
				l.firstRead = i
			}
			l.lastRead = i
		}
		// A value that was there vouches for the compare-and-set that wrote it,
		// even if that timed out, and so for the value before.
		for v, seer := op.Value, i; v != 0 && z.values[v].cause == none; {
			z.values[v].cause = i
			w := z.writer[v]
			if w == none {
				c := unsourced(z.ops, seer)
				c.more = []int32{i}
				return c
			}
			if z.ops[w].F == Write {
				break
			}
			v, seer = z.ops[w].Old, w
			if rival := z.values[v].next; rival != none {
				return &conflict{
					kind: lostUpdate, culprit: max(w, rival), rival: min(w, rival), by: none, proof: none,
					more: append(z.vouched(w), z.vouched(rival)...),
				}
			}
			z.values[v].next = w
		}
	}
	return nil
}

// vouched returns a write, and if it timed out, what shows that it happened.
func (z *zones) vouched(w int32) []int32 {
	if z.ret(w) != Never {
		return []int32{w}
	}
	return []int32{w, z.values[z.ops[w].Value].cause}
}

// walk checks the order within each chain, and measures the zones.
func (z *zones) walk() *conflict {
	z.chains = z.chains[:0]
	for head := range int32(len(z.values)) {
		if head != 0 && (z.values[head].cause == none || z.ops[z.writer[head]].F != Write) {
			continue
		}
		ch, latest := chain{head: head, firstReturn: Never, lastCall: -1}, int32(none)
		if head == 0 {
			ch.firstReturn = -1
		}
		for v := head; v != none; v = z.after(v) {
			l := &z.values[v]
			l.chained = true
			for _, group := range [2][2]int32{{z.writer[v], z.writer[v]}, {l.firstRead, l.lastRead}} {
				first, last := group[0], group[1]
				if first == none {
					continue
				}
				if z.ret(first) < ch.lastCall {
					return z.disorder(latest, first)
				}
				ch.firstReturn = min(ch.firstReturn, z.ret(first))
				if call := z.ops[last].Call; call > ch.lastCall {
					ch.lastCall, latest = call, last
				}
			}
		}
		z.chains = append(z.chains, ch)
	}
	for v, l := range z.values {
		if l.cause != none && !l.chained {
			return z.cycle(int32(v))
		}
	}
	return nil
}

// after returns the value that a compare-and-set put in the place of v.
func (z *zones) after(v int32) int32 {
	if next := z.values[v].next; next != none {
		return z.ops[next].Value
	}
	return none
}

// overlap looks for two forward zones that overlap, or a backward zone inside
// a forward one.
func (z *zones) overlap() *conflict {
	n := 0
	for i, ch := range z.chains {
		if ch.firstReturn < ch.lastCall {
			z.chains[n], z.chains[i] = ch, z.chains[n]
			n++
		}
	}
	forward, backward := z.chains[:n], z.chains[n:]
	slices.SortFunc(forward, func(a, b chain) int { return cmp.Compare(a.firstReturn, b.firstReturn) })
	for i := 1; i < len(forward); i++ {
		if forward[i].firstReturn < forward[i-1].lastCall {
			return z.interleaved(forward[i-1], forward[i])
		}
	}
	for _, ch := range backward {
		i, _ := slices.BinarySearchFunc(forward, ch.lastCall, func(f chain, call int32) int { return cmp.Compare(f.firstReturn, call) })
		if i > 0 && ch.firstReturn < forward[i-1].lastCall {
			return z.interleaved(forward[i-1], ch)
		}
	}
	return nil
}
