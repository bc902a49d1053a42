package linearizability

// slots holds two bits for each open operation: whether it is settled, so that
// it may return as things stand, and whether it is usable to change the value.
// A hidden write is both. More bits are always better for a state.
type slots []uint64

func (s slots) settled(slot int32) bool { return s[slot>>6*2]>>(slot&63)&1 != 0 }
func (s slots) usable(slot int32) bool  { return s[slot>>6*2+1]>>(slot&63)&1 != 0 }

func (s slots) finished(slot int32) bool { return s.settled(slot) && !s.usable(slot) }

func (s slots) set(slot int32, settled, usable bool) {
	word, bit := slot>>6*2, uint64(1)<<(slot&63)
	s[word] &^= bit
	s[word+1] &^= bit
	if settled {
		s[word] |= bit
	}
	if usable {
		s[word+1] |= bit
	}
}

func (s slots) covers(t slots) bool {
	for i, word := range t {
		if word&^s[i] != 0 {
			return false
		}
	}
	return true
}

// A frontier holds the states of a search, and hands out the most promising.
type frontier struct {
	states []state
	bits   []uint64
	width  int32
	ledger ledger
	// seen holds the newest of each group of peers.
	seen map[uint64]int32
	// queue is a binary heap of rank<<32 | state, so that the newest wins ties.
	queue []int64
}

// What a state costs beside its slots, and an account, with room for growth.
const stateSize, accountSize = 72, 32

func newFrontier(words, returns int, rationed []bool) frontier {
	guess := min(returns, 256)
	return frontier{
		width: int32(2 * words), ledger: newLedger(rationed), seen: make(map[uint64]int32, guess),
		states: make([]state, 0, guess), bits: make([]uint64, 0, 2*words*guess), queue: make([]int64, 0, guess),
	}
}

func (f *frontier) slotsOf(id int32) slots {
	from := int(id) * int(f.width)
	return f.bits[from : from+int(f.width)]
}

// insert queues a state unless a known one can do all that it can, and returns
// the bytes that this took.
func (f *frontier) insert(hash uint64, st state, open slots) int {
	dominates := func(a, b *state, as, bs slots) bool {
		return as.covers(bs) && a.k == b.k && a.value == b.value && (!a.owing || b.owing) &&
			f.ledger.within(a.account, b.account)
	}
	first, ok := f.seen[hash]
	if !ok {
		first = none
	}
	for link := &first; *link != none; {
		switch peer, slots := &f.states[*link], f.slotsOf(*link); {
		case dominates(peer, &st, slots, open):
			f.seen[hash] = first
			return 0
		case dominates(&st, peer, open, slots):
			peer.dominated, *link = true, peer.peer
		default:
			link = &peer.peer
		}
	}
	id := int32(len(f.states))
	st.peer, st.dominated, f.seen[hash] = first, false, id
	f.states, f.bits = append(f.states, st), append(f.bits, open...)
	f.requeue(id, st.stage, 0)
	return stateSize + 10*len(open)
}

// requeue has a state try another stage later, at a lower rank.
func (f *frontier) requeue(id int32, next stage, price int32) {
	f.states[id].stage = next
	entry := int64(f.states[id].rank-price)<<32 | int64(id)
	f.queue = append(f.queue, entry)
	i := len(f.queue) - 1
	for ; i > 0 && f.queue[(i-1)/2] < entry; i = (i - 1) / 2 {
		f.queue[i] = f.queue[(i-1)/2]
	}
	f.queue[i] = entry
}

func (f *frontier) pop() (int32, bool) {
	for len(f.queue) > 0 {
		id, n := int32(f.queue[0]), len(f.queue)-1
		entry, i := f.queue[n], 0
		for child := 1; child < n; child = 2*i + 1 {
			if child+1 < n && f.queue[child+1] > f.queue[child] {
				child++
			}
			if f.queue[child] < entry {
				break
			}
			f.queue[i], i = f.queue[child], child
		}
		f.queue[i] = entry
		f.queue = f.queue[:n]
		if !f.states[id].dominated {
			return id, true
		}
	}
	return 0, false
}
