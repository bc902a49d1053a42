package linearizability

import "slices"

// disorder explains a chain in which early returned before late was called,
// though late belongs before it.
func (z *zones) disorder(late, early int32) *conflict {
	from, to := z.ops[late].Value, z.ops[early].Value
	c := &conflict{kind: futureRead, culprit: early, rival: late, by: none, proof: none, more: z.between(from, to)}
	if z.ops[late].F == Read {
		c.kind, c.culprit, c.rival, c.by = staleRead, late, z.values[from].next, early
	}
	return c
}

// between lists the writes of the values of a chain from one to a later one.
func (z *zones) between(from, to int32) []int32 {
	var writes []int32
	for v := from; ; v = z.after(v) {
		if v != 0 {
			writes = append(writes, z.writer[v])
		}
		if v == to {
			return writes
		}
	}
}

// cycle explains compare-and-sets of which each needs the one before.
func (z *zones) cycle(v int32) *conflict {
	w := z.writer[v]
	old := z.ops[w].Old
	return &conflict{
		kind: futureRead, culprit: w, rival: z.writer[old], by: none, proof: none,
		more: append(z.between(v, old), z.values[v].cause),
	}
}

// A member is an operation of a chain, and the rank there of its value.
type member struct{ op, rank int32 }

// members lists a chain's operations by call.
func (z *zones) members(ch chain) []member {
	ranks := map[int32]int32{}
	for v := ch.head; v != none; v = z.after(v) {
		ranks[v] = int32(len(ranks))
	}
	var ms []member
	for i, op := range z.ops {
		if op.writes() || op.doneBy(z.horizon) {
			if rank, ok := ranks[op.Value]; ok {
				ms = append(ms, member{int32(i), rank})
			}
		}
	}
	return ms
}

// calledAfter picks a member called after a position. It prefers a write, so
// that reads are blamed only where the writes alone are consistent.
func (z *zones) calledAfter(ms []member, position int32) member {
	i := slices.IndexFunc(ms, func(m member) bool { return z.ops[m.op].Call > position })
	if w := slices.IndexFunc(ms[i:], func(m member) bool { return z.ops[m.op].F != Read }); w >= 0 {
		i += w
	}
	return ms[i]
}

// returnedBefore picks a member that returned before a position, as near in the
// chain to another as possible, which keeps the witness short. The initial
// value needs no operation to show that it was there.
func (z *zones) returnedBefore(ms []member, position int32, near member) member {
	distance := func(m member) int32 { return max(m.rank-near.rank, near.rank-m.rank) }
	best := member{op: none}
	for _, m := range ms {
		if z.ret(m.op) < position && (best.op == none || distance(m) < distance(best)) {
			best = m
		}
	}
	return best
}

// interleaved explains two chains of which each must come before the other.
func (z *zones) interleaved(a, b chain) *conflict {
	as, bs := z.members(a), z.members(b)
	culprit, proof := z.calledAfter(as, b.firstReturn), z.calledAfter(bs, a.firstReturn)
	// Blame a read before a compare-and-set, and the later of two alike.
	if f, g := z.ops[culprit.op].F, z.ops[proof.op].F; g < f && g == Read || f == Write || f == g && proof.op > culprit.op {
		if b.head == 0 || a.head != 0 {
			a, b, as, bs, culprit, proof = b, a, bs, as, proof, culprit
		}
	}
	by := z.returnedBefore(bs, z.ops[culprit.op].Call, proof)
	if by.op == none {
		// Only the initial value came before the culprit: the other side is wrong.
		a, as, bs, culprit, proof = b, bs, as, proof, culprit
		by = z.returnedBefore(bs, z.ops[culprit.op].Call, proof)
	}
	before := z.returnedBefore(as, z.ops[proof.op].Call, culprit)

	c := &conflict{kind: staleRead, culprit: culprit.op, rival: z.writer[z.ops[by.op].Value], by: by.op, proof: none}
	if z.ops[culprit.op].F == CAS {
		c.kind = lostUpdate
	}
	if a.head != 0 && proof.op != c.rival && z.ops[c.rival].Call < z.ret(before.op) {
		c.proof = proof.op
	}
	c.more = append(z.joining(before, culprit), z.joining(by, proof)...)
	return c
}

// joining lists two members of a chain, the writes that tie them together, and
// what shows that the second happened. The first may be the initial value.
func (z *zones) joining(first, second member) []int32 {
	ops := append(z.vouched(second.op), first.op)
	from, to := int32(0), z.ops[second.op].Value
	if first.op != none {
		from = z.ops[first.op].Value
	}
	if first.rank > second.rank {
		from, to = to, from
	}
	return append(ops, z.between(from, to)...)
}
