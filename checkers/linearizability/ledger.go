package linearizability

// A ledger counts the timed-out operations that states have spent. Accounts
// form a tree, each one more than its parent, so that a state needs one number.
type ledger struct {
	accounts []account
	// rationed marks the effects that can run out.
	rationed []bool
	// spent holds the counts of account at, by effect.
	spent []int32
	at    int32
	// balance is scratch space, all zero between calls.
	balance []int32
}

type account struct {
	parent, effect, total int32
	// ration is the nearest account, this one included, of a rationed effect, and
	// rations the number of those.
	ration, rations int32
	// overdrawn means that no operation with this effect was left.
	overdrawn bool
}

func newLedger(rationed []bool) ledger {
	n := len(rationed)
	return ledger{accounts: []account{{}}, rationed: rationed, spent: make([]int32, n), balance: make([]int32, n)}
}

func (l *ledger) charge(parent, effect int32, overdrawn bool) int32 {
	id, a := int32(len(l.accounts)), l.accounts[parent]
	a.parent, a.effect, a.total, a.overdrawn = parent, effect, a.total+1, overdrawn
	if l.rationed[effect] {
		a.ration, a.rations = id, a.rations+1
	}
	l.accounts = append(l.accounts, a)
	return id
}

func (l *ledger) seek(to int32) {
	// Parents have lower numbers, so stepping the higher one finds the fork.
	for a, b := to, l.at; a != b; {
		if a > b {
			l.spent[l.accounts[a].effect]++
			a = l.accounts[a].parent
		} else {
			l.spent[l.accounts[b].effect]--
			b = l.accounts[b].parent
		}
	}
	l.at = to
}

// within reports whether a has spent no more than b of any rationed effect.
func (l *ledger) within(a, b int32) bool {
	if l.accounts[a].rations > l.accounts[b].rations {
		return false
	}
	ok := true
	l.sinceFork(a, b, func(effect, sign int32) { l.balance[effect] += sign })
	l.sinceFork(a, b, func(effect, _ int32) { ok, l.balance[effect] = ok && l.balance[effect] <= 0, 0 })
	return ok
}

// sinceFork visits the rationed effects that a has spent since it parted from b,
// with a sign of 1, and those that b has, with -1.
func (l *ledger) sinceFork(a, b int32, visit func(effect, sign int32)) {
	a, b = l.accounts[a].ration, l.accounts[b].ration
	for sign := int32(1); a != b; a = l.accounts[l.accounts[a].parent].ration {
		if a < b {
			a, b, sign = b, a, -sign
		}
		visit(l.accounts[a].effect, sign)
	}
}
