package set

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
	"github.com/sunder-harness/sunder/internal/text"
)

// A finding stays readable with so many groups of lost elements, and so many ranges in each.
const mostGroups, mostRanges = 4, 6

// describeLost says which elements were lost, and groups them by the fault under
// which they were acknowledged, or else by the next one.
func describeLost(h *history.History, lost []*element) string {
	slices.SortFunc(lost, func(a, b *element) int { return cmp.Compare(a.proof().Return, b.proof().Return) })
	faults := faultsOf(h)
	var (
		order  []string
		groups = map[string][]*element{}
	)
	for _, e := range lost {
		when := faults.around(e.proof().To)
		if groups[when] == nil {
			order = append(order, when)
		}
		groups[when] = append(groups[when], e)
	}
	var parts []string
	for _, when := range order[:min(len(order), mostGroups)] {
		parts = append(parts, describeGroup(groups[when])+when)
	}
	if more := len(order) - mostGroups; more > 0 {
		parts = append(parts, "and more around "+text.Plural(more, "other fault"))
	}
	return "Lost: " + strings.Join(parts, "; ")
}

// proof is the element's add if that was acknowledged, and else the first read that had it.
func (e *element) proof() *ops.Op {
	if e.add.OK() {
		return e.add
	}
	return e.known
}

func describeGroup(group []*element) string {
	var (
		values []int64
		by     []string
	)
	for _, e := range group {
		values, by = append(values, e.value), append(by, cmp.Or(e.proof().ServedBy, e.proof().Node))
	}
	slices.Sort(by)
	from, to := group[0].proof().To, group[len(group)-1].proof().To
	when := "at " + ops.Seconds(from)
	if ops.Seconds(from) != ops.Seconds(to) {
		when = fmt.Sprintf("from %s to %s", ops.Seconds(from), ops.Seconds(to))
	}
	return fmt.Sprintf("%s, acknowledged by %s %s", ranges(values), text.List(slices.Compact(by)), when)
}

// ranges writes numbers as in "3-7, 9".
func ranges(values []int64) string {
	slices.Sort(values)
	values = slices.Compact(values)
	var parts []string
	for len(values) > 0 && len(parts) < mostRanges {
		n := 1
		for n < len(values) && values[n] == values[n-1]+1 {
			n++
		}
		part := fmt.Sprint(values[0])
		if n > 1 {
			part += fmt.Sprint("-", values[n-1])
		}
		parts, values = append(parts, part), values[n:]
	}
	if len(values) > 0 {
		return fmt.Sprintf("%s and %d more up to %d", strings.Join(parts, ", "), len(values), values[len(values)-1])
	}
	return strings.Join(parts, ", ")
}

// fault is a step of the plan that broke something, from its beginning until it or its heal ended.
type fault struct {
	id       int
	text     string
	from, to time.Duration
}

type faults []fault

func faultsOf(h *history.History) (all faults) {
	for _, e := range h.Events {
		s := e.Step
		if s == nil || s.Parent != 0 {
			continue
		}
		i := slices.IndexFunc(all, func(f fault) bool { return f.id == s.ID || f.id == s.Undoes })
		switch {
		case s.Outcome == history.Begin && s.Fault:
			all = append(all, fault{s.ID, s.Text, e.Time, h.Events[len(h.Events)-1].Time})
		case s.Outcome == history.Begin || i < 0:
		case s.Outcome == history.Skipped && s.Undoes == 0:
			all = slices.Delete(all, i, i+1)
		case !s.Lasts:
			all[i].to = e.Time
		}
	}
	return all
}

// around names the faults in place at a time, or else the next. It is empty if there is neither.
func (all faults) around(at time.Duration) string {
	var during []string
	for _, f := range all {
		switch {
		case f.from <= at && at <= f.to:
			during = append(during, text.Quote(f.text))
		case f.from > at && len(during) == 0:
			return ", before " + text.Quote(f.text)
		}
	}
	if len(during) == 0 {
		return ""
	}
	return ", during " + text.List(during)
}
