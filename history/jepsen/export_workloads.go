package jepsen

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/history"
)

// setOp spells a read as a vector, which can hold a duplicate.
func setOp(op *history.Op, ok bool) (f, value string, err error) {
	switch {
	case op.F == history.Insert:
		return "add", datum(op.Value), nil
	case op.F != history.Read:
		return "", "", fmt.Errorf("a set has no function %q", op.F)
	case !ok:
		return "read", "nil", nil
	}
	return "read", integers(op.Elements), nil
}

// listsOp spells a transaction for Elle's list-append model.
func listsOp(op *history.Op, ok bool) (f, value string, err error) {
	return "txn", vector(op.Parts, func(p history.Part) string {
		switch {
		case p.F != history.Read:
			return fmt.Sprintf("[:%s %s %s]", p.F, datum(p.Key), datum(p.Value))
		case !ok:
			return fmt.Sprintf("[:r %s nil]", datum(p.Key))
		}
		return fmt.Sprintf("[:r %s %s]", datum(p.Key), vector(strings.Fields(p.Value), datum))
	}), nil
}

// lockOp spells a map, and not Knossos's mutex, which knows no lease that expires.
func lockOp(op *history.Op, ok bool) (f, value string, err error) {
	var m entries
	m.text("lock", op.Key)
	if ok || op.F != history.OpenLease {
		m.text("lease", op.Lease)
	}
	if ok {
		m.number("term", op.Term.Nanoseconds())
		m.number("revision", op.Revision)
		m.flag("refused", op.Refused)
	}
	return string(op.F), m.String(), nil
}

// storeOp spells a request to a store with revisions, or what a watch delivered.
func storeOp(op *history.Op, ok bool) (f, value string, err error) {
	var m entries
	f = string(op.F)
	if len(op.Parts) > 0 {
		f = "txn"
		m.add("parts", vector(op.Parts, func(p history.Part) string { return partOf(p, ok) }))
	} else {
		m.text("prefix", op.Key)
	}
	m.number("at", op.At)
	if op.F == history.Watch {
		m.number("watch", op.ID)
	}
	m.number("watch", op.Watch)
	if !ok {
		return f, m.String(), nil
	}
	m.number("revision", op.Revision)
	m.flag("compacted", op.Compacted)
	if m.flag("refused", op.Refused); op.Refused {
		m.add("found", datum(op.Found))
	}
	if len(op.Edits) > 0 {
		m.add("edits", vector(op.Edits, func(e history.Edit) string {
			return fmt.Sprintf("[%d %s %s]", e.Revision, datum(e.Key), datum(e.Value))
		}))
	}
	return f, m.String(), nil
}

var keyword = regexp.MustCompile(`^\pL[\pL\d*+!_?.-]*$`)

// ownOp spells the operation of a workload that brings its own functions. Their
// meaning is not known here, so the map holds whatever the workload recorded.
func ownOp(op *history.Op, ok bool) (f, value string, err error) {
	if !keyword.MatchString(string(op.F)) {
		return "", "", fmt.Errorf("the function %q cannot be written as a keyword", op.F)
	}
	var m entries
	m.text("key", op.Key)
	m.text("value", op.Value)
	m.text("old", op.Old)
	m.flag("refused", op.Refused)
	m.text("found", op.Found)
	if op.Elements != nil {
		m.add("elements", integers(op.Elements))
	}
	if len(op.Parts) > 0 {
		m.add("parts", vector(op.Parts, func(p history.Part) string { return partOf(p, ok) }))
	}
	m.number("revision", op.Revision)
	m.number("at", op.At)
	m.text("lease", op.Lease)
	m.number("term", op.Term.Nanoseconds())
	return string(op.F), m.String(), nil
}

func integers(list []int64) string {
	return vector(list, func(n int64) string { return strconv.FormatInt(n, 10) })
}

func partOf(p history.Part, ok bool) string {
	var m entries
	m.add("f", ":"+string(p.F))
	m.add("key", datum(p.Key))
	if p.F != history.Delete && (p.F != history.Read || ok) {
		m.add("value", datum(p.Value))
	}
	m.number("at", p.At)
	if ok {
		m.number("written", p.Written)
		m.flag("deleted", p.Deleted)
	}
	return m.String()
}

func vector[T any](items []T, spell func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = spell(item)
	}
	return "[" + strings.Join(words, " ") + "]"
}

// entries is an EDN map that leaves zero values out.
type entries []string

func (m *entries) add(key, value string) { *m = append(*m, ":"+key+" "+value) }

func (m *entries) text(key, s string) {
	if s != "" {
		m.add(key, quote(s))
	}
}

func (m *entries) number(key string, n int64) {
	if n != 0 {
		m.add(key, strconv.FormatInt(n, 10))
	}
}

func (m *entries) flag(key string, set bool) {
	if set {
		m.add(key, "true")
	}
}

func (m *entries) String() string { return "{" + strings.Join(*m, ", ") + "}" }
