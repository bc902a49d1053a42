package imported

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/text"
)

// readsBalances reports whether the first operation that succeeded returned a map.
func (f *file) readsBalances() bool {
	for op := range f.Ops() {
		if op.Outcome() == history.OK {
			_, isMap := f.Entries(op.Out)
			return isMap
		}
	}
	return false
}

// A bank is a history of transfers between accounts, and of reads of all balances.
type bank struct {
	*file
	reads []bankRead
	// accounts are those that a transfer or the first read names.
	accounts  map[string]bool
	transfers int
}

type bankRead struct {
	op *jepsen.Op
	// balances holds accounts and their balances in turn.
	balances []jepsen.Value
	total    int64
}

// judgeBank holds each read to the rules of Jepsen's bank test: it names only
// known accounts, each has a balance that is not negative, and they add up.
func judgeBank(_ context.Context, f *file, _ linearizability.Budget) (checkers.Report, error) {
	b := &bank{file: f, accounts: map[string]bool{}}
	if err := f.each(b.add); err != nil {
		return checkers.Report{}, err
	}
	if len(b.reads) == 0 {
		return undecided("bank", "no read succeeded"), nil
	}
	if !slices.ContainsFunc(b.reads, func(r bankRead) bool { return len(r.balances) > 0 }) && f.options.Total == nil {
		return undecided("bank", "no read returned a balance"), nil
	}
	total := b.total()
	var found anomalies
	for _, r := range b.reads {
		if kind, what := b.fault(r, total); kind != "" {
			found.add(kind, r.op, func() checkers.Finding {
				summary := fmt.Sprintf("%s read %s at %s", f.who(r.op), what, f.where(r.op.Return))
				return f.finding(noKey, summary, cite(r.op, "read "+text.Clip(f.Text(r.op.Out), 200)))
			})
		}
	}
	report := found.report("bank", fmt.Sprintf("a total of %d in %s, beside %s", total, text.Plural(len(b.reads), "read"), text.Plural(b.transfers, "transfer")), "read")
	if f.options.Total == nil {
		report.Notes = append(report.Notes, fmt.Sprintf("the total was taken to be %d, which most reads give; --total states it", total))
	}
	if b.transfers == 0 {
		report.Notes = append(report.Notes, "no transfer succeeded, so the reads show nothing about isolation")
	}
	return report, nil
}

// account names an account alike in a transfer and in a read, where JSON has made it a string.
func (b *bank) account(v jepsen.Value) string {
	if name, ok := b.Name(v); ok {
		return name
	}
	return b.Text(v)
}

func (b *bank) add(op operation) error {
	if op.reads() {
		return b.addRead(op)
	}
	entries, _ := b.Entries(op.In)
	named := 0
	for i := 0; i < len(entries); i += 2 {
		if name, _ := b.Name(entries[i]); name == "from" || name == "to" {
			b.accounts[b.account(entries[i+1])] = true
			named++
		}
	}
	if named != 2 {
		return badAt(op.Call, "a transfer must be a map with the accounts :from and :to, not %s", b.Brief(op.In))
	}
	if op.ok() {
		b.transfers++
	}
	return nil
}

func (b *bank) addRead(op operation) error {
	balances, ok := b.Entries(op.value)
	if !ok && op.value != jepsen.Nil {
		return badAt(op.from, "a read of a bank must return a map of accounts to balances, not %s", b.Brief(op.value))
	}
	r := bankRead{op: op.Op, balances: balances}
	for i := 0; i < len(balances); i += 2 {
		n, ok := b.Int(balances[i+1])
		switch {
		case !ok && balances[i+1] != jepsen.Nil:
			return badAt(op.from, "a balance must be an integer of 64 bits, not %s", b.Brief(balances[i+1]))
		case n > 0 && r.total > math.MaxInt64-n, n < 0 && r.total < math.MinInt64-n:
			return badAt(op.from, "the balances come to more than 64 bits")
		}
		r.total += n
		if len(b.reads) == 0 {
			b.accounts[b.account(balances[i])] = true
		}
	}
	b.reads = append(b.reads, r)
	return nil
}

// total is the one that was stated, or else the one that most reads give.
func (b *bank) total() int64 {
	if b.options.Total != nil {
		return *b.options.Total
	}
	counts, commonest := map[int64]int{}, b.reads[0].total
	for _, r := range b.reads {
		counts[r.total]++
		if counts[r.total] > counts[commonest] {
			commonest = r.total
		}
	}
	return commonest
}

// fault returns Jepsen's name for what is wrong with a read, if anything, and what it read.
func (b *bank) fault(r bankRead, total int64) (kind, what string) {
	var overdrawn string
	for i := 0; i < len(r.balances); i += 2 {
		account := b.account(r.balances[i])
		n, ok := b.Int(r.balances[i+1])
		switch {
		case !b.accounts[account]:
			return "unexpected-key", "a balance for the unknown account " + jepsen.Brief(account)
		case !ok:
			return "nil-balance", "no balance for account " + jepsen.Brief(account)
		case n < 0 && overdrawn == "":
			overdrawn = fmt.Sprintf("a balance of %d for account %s", n, jepsen.Brief(account))
		}
	}
	switch {
	case r.total != total:
		return "wrong-total", fmt.Sprintf("balances that add up to %d instead of %d", r.total, total)
	case overdrawn != "" && !b.options.NegativeBalances:
		return "negative-value", overdrawn
	}
	return "", ""
}
