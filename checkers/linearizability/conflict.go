package linearizability

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
)

// The kinds of finding.
const (
	staleRead      = "stale-read"      // a read of a value that had been replaced
	lostUpdate     = "lost-update"     // a compare-and-set on a value that had been replaced
	futureRead     = "future-read"     // a value seen before it was written
	failedWrite    = "failed-write"    // a value that only a failed operation wrote
	unwrittenValue = "unwritten-value" // a value that nobody wrote
	noOrder        = "no-order"        // anything else
)

// lockKinds are the kinds for a lock, by the state that the culprit claims to have found.
var lockKinds = [2]string{"held-twice", "released-twice"}

// A conflict is a violation on one register. Operations are given by index.
type conflict struct {
	kind string
	// at is a position by which the history had become impossible.
	at int32
	// culprit saw a value that it could not have seen.
	culprit int32
	// rival is the write that had replaced that value, or came too late, or failed.
	rival int32
	// by is the operation whose return shows that the rival had taken effect.
	// Without one, culprit and rival both replaced the same value.
	by int32
	// proof shows that the rival came after the value, where its own call does not.
	proof int32
	// more are the other operations that the argument needs.
	more []int32
	// searched are those that a search found impossible together with the
	// culprit. There may be too many to cite them all.
	searched []int32
}

func (c *conflict) witness() []int32 {
	var ops []int32
	for _, i := range append([]int32{c.culprit, c.rival, c.by, c.proof}, c.more...) {
		if i != none {
			ops = append(ops, i)
		}
	}
	return ops
}

func (c *conflict) breach(r Register, log Log) *breach {
	if c == nil {
		return nil
	}
	kind := c.kind
	if r.Lock {
		kind = lockKinds[r.Ops[c.culprit].Old]
	}
	return &breach{kind: kind, at: int(c.at), explain: func() checkers.Finding { return c.explain(r, log) }}
}

func (c *conflict) explain(r Register, log Log) checkers.Finding {
	var cited []Cited
	for _, i := range c.witness() {
		cited = append(cited, Cited{Span: r.Ops[i].Span, Text: r.text(r.Ops[i]), Failed: r.Ops[i].Failed})
	}
	return log.Finding(r.Key, c.sentence(r, log), cited)
}

func (c *conflict) sentence(r Register, log Log) string {
	culprit := r.Ops[c.culprit]
	// The call is what makes a read stale, and the return what makes it early.
	when, then := culprit.Call, culprit.Call
	switch {
	case c.kind == futureRead && culprit.Return < r.Ops[c.rival].Call:
		when, then = culprit.Return, r.Ops[c.rival].Call
	case c.by != none:
		then = r.Ops[c.by].Return
	case c.rival != none:
		then = r.Ops[c.rival].Call
	}
	clock := log.clock(when, then)
	deed := fmt.Sprintf("%s %s at %s", log(when).Who(), r.deed(culprit), clock(when))

	switch {
	case r.Lock:
		return deed + c.lockClause(r, log, clock)
	case c.kind == unwrittenValue:
		return fmt.Sprintf("%s, but nobody wrote %s", deed, r.Name(culprit.saw()))
	case c.kind == noOrder:
		return fmt.Sprintf("%s, but no order of the operations up to then leaves %s there%s", deed, r.Name(culprit.saw()), c.given(r, clock))
	}
	rival := r.Ops[c.rival]
	switch {
	case c.kind == failedWrite:
		return fmt.Sprintf("%s, but the %s at %s had failed", deed, r.noun(rival), clock(then))
	case c.kind == futureRead && when == culprit.Call:
		return fmt.Sprintf("%s, but the %s, which it needs, could only come after it", deed, r.noun(rival))
	case c.kind == futureRead:
		return fmt.Sprintf("%s, but the %s, which it needs, was not sent until %s", deed, r.noun(rival), clock(then))
	case c.by == none:
		return fmt.Sprintf("%s, but the %s at %s took effect too, and only one could replace %s",
			deed, r.noun(rival), clock(then), r.Name(culprit.Old))
	}
	s := fmt.Sprintf("%s, but the %s had replaced it by %s", deed, r.noun(rival), clock(then))
	if rival.F == Read {
		s = fmt.Sprintf("%s, but the %s had shown it replaced by %s", deed, r.noun(rival), clock(then))
	}
	if len(c.searched) > 0 {
		s += ", and nothing could have put it back" + c.given(r, clock)
	}
	if c.proof != none {
		proof := r.Ops[c.proof]
		s += fmt.Sprintf(", as the %s at %s shows", r.noun(proof), clock(proof.Call))
	}
	return s
}

// given owns up to the operations that a sentence relies on beyond those it names.
func (c *conflict) given(r Register, clock func(int32) string) string {
	others := slices.DeleteFunc(slices.Clone(c.searched), func(i int32) bool { return i == c.rival })
	if len(others) > mostNamed {
		return ", given " + count(len(others), "other operation")
	}
	var s string
	for n, i := range others {
		s += fmt.Sprintf("%s the %s at %s", [mostNamed]string{", given", " and"}[n], r.noun(r.Ops[i]), clock(r.Ops[i].Call))
	}
	return s
}

func (c *conflict) lockClause(r Register, log Log, clock func(int32) string) string {
	culprit := r.Ops[c.culprit]
	verbs := [2]string{"acquire", "release"}
	same, undo := verbs[culprit.Old], verbs[culprit.Value]
	if c.kind == lostUpdate && len(c.searched) == 1 {
		rival := r.Ops[c.rival]
		return fmt.Sprintf(", but so did %s at %s, and no %s can have come between", log(rival.Call).Who(), clock(rival.Call), undo)
	}
	// While clients queue for a lock, no few operations show which one got it
	// wrongly. Only the count does.
	var done, undone int
	for _, op := range r.Ops {
		if op.Old == culprit.Old && op.doneBy(culprit.Return) {
			done++
		} else if op.Old != culprit.Old && !op.Failed && op.Call < culprit.Return {
			undone++
		}
	}
	if done > undone+int(culprit.Value) {
		return fmt.Sprintf(", which makes %s by %s against at most %s", count(done, same), clock(culprit.Return), count(undone, undo))
	}
	return fmt.Sprintf(", but no order of the operations up to then leaves it %s", [2]string{"free", "held"}[culprit.Old])
}

// text is an operation as a label: "cas 17 -> 18".
func (r Register) text(op RegisterOp) string {
	if r.Lock {
		return [2]string{"acquire", "release"}[op.Old]
	}
	return r.phrase(op, " ", "cas %s -> %s")
}

// noun is an operation as the subject of a clause: "write of 18".
func (r Register) noun(op RegisterOp) string { return r.phrase(op, " of ", "change from %s to %s") }

// phrase joins a read or a write to its value, and gives a compare-and-set the format.
func (r Register) phrase(op RegisterOp, joint, format string) string {
	switch op.F {
	case Read:
		return "read" + joint + r.Name(op.Value)
	case Write:
		return "write" + joint + r.Name(op.Value)
	default:
		return fmt.Sprintf(format, r.Name(op.Old), r.Name(op.Value))
	}
}

// deed is what a read or a compare-and-set did: "read 17 from k0".
func (r Register) deed(op RegisterOp) string {
	switch {
	case r.Lock:
		return [2]string{"acquired ", "released "}[op.Old] + cmp.Or(r.Key, "the lock")
	case op.F == Read && r.Key == "":
		return "read " + r.Name(op.Value)
	case op.F == Read:
		return fmt.Sprintf("read %s from %s", r.Name(op.Value), r.Key)
	case r.Key == "":
		return fmt.Sprintf("changed %s to %s", r.Name(op.Old), r.Name(op.Value))
	default:
		return fmt.Sprintf("changed %s to %s in %s", r.Name(op.Old), r.Name(op.Value), r.Key)
	}
}

// unsourced explains an operation that saw a value which nothing could have written.
func unsourced(ops []RegisterOp, culprit int32) *conflict {
	c := &conflict{kind: unwrittenValue, culprit: culprit, rival: none, by: none, proof: none}
	for i, op := range ops {
		if op.Failed && op.F != Read && op.Value == ops[culprit].saw() && (c.rival == none || op.Call < ops[culprit].Return) {
			c.kind, c.rival = failedWrite, int32(i)
		}
	}
	return c
}
