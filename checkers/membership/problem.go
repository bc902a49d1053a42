package membership

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// problem is one way in which a snapshot breaks an eventual property. It becomes a
// finding only if it outlasts the deadline.
type problem struct {
	property, kind string
	// A finding's sentence is what, then the time since the heal, then detail.
	what, detail string
	// fingerprint tells it from other problems of its kind.
	fingerprint string
	nodes       []string
	evidence    []int
	// The problem existed at some moment between began and seen.
	began, seen time.Duration
	// transient marks what a healthy cluster also shows now and then, such as a
	// failed request or an election. It must last or recur to count.
	transient bool
	// contrasted marks a difference between two views. They were taken at different times, so
	// any change in the cluster looks like a difference until both have been taken again.
	contrasted bool
	// views is the layer to tabulate; nil for the first.
	views *layerViews
	// subject is the member that the observers are wrong about, if there is one.
	subject   *expectedMember
	observers []string
}

// layer names the layer that shows the problem, and is empty if no view shows it.
func (p *problem) layer() string {
	if p.views == nil {
		return ""
	}
	return p.views.Name
}

// witness adds an observation that shows the problem by itself.
func (p *problem) witness(node string, began time.Duration, e history.Event) {
	p.cite(node, e.Index)
	p.began, p.seen = max(p.began, began), max(p.seen, e.Time)
}

func (p *problem) cite(node string, index int) {
	if node != "" && !slices.Contains(p.nodes, node) {
		p.nodes = append(p.nodes, node)
	}
	p.evidence = append(p.evidence, index)
}

// contrast adds two observations that show the problem only together, so that
// it is no more recent than the older one.
func (p *problem) contrast(a, b opinion) {
	p.contrasted = true
	began := min(a.event.View.Began, b.event.View.Began)
	p.witness(a.name(), began, a.event)
	p.witness(b.name(), began, b.event)
}

// flaw is what is wrong with one observer's listing of one member.
type flaw struct {
	kind   string
	aspect aspect
	// expected says what the steps imply, for when no observer has it right.
	expected string
}

// aspect puts one field of a listing into words: "as leaving", "at 10.0.0.4".
type aspect func(history.Member) string

func byStatus(m history.Member) string {
	if m.Status == "" {
		return "as a member"
	}
	return "as " + string(m.Status)
}

func byRole(m history.Member) string {
	if m.Role == "" {
		return "with no role"
	}
	return "as a " + string(m.Role)
}

func byName(m history.Member) string { return "under the name " + m.Name }
func byAddr(m history.Member) string { return "at " + m.Addr }

// says puts into words how the observer lists a member. It is empty if the member is not listed.
func (o opinion) says(layer history.Layer, em *expectedMember, a aspect) string {
	listed := active(layer, o.listed[em])
	if len(listed) == 0 {
		listed, a = o.listed[em], byStatus
	}
	words := make([]string, len(listed))
	for i, m := range listed {
		words[i] = a(m)
	}
	return text.List(words)
}

// listingProblems judges every listing, and makes one problem for all the observers that are
// wrong about a member in the same way.
func (s *snapshot) listingProblems(judge func(*layerViews, *expectedMember, opinion) flaw) []problem {
	var problems []problem
	for _, lv := range s.layers {
		for _, em := range s.expected {
			var told []string
			for _, o := range lv.opinions {
				f := judge(lv, em, o)
				if f.kind == "" || slices.Contains(told, o.name()) {
					continue
				}
				alike := func(other opinion) bool {
					return judge(lv, em, other).kind == f.kind && other.says(lv.Layer, em, f.aspect) == o.says(lv.Layer, em, f.aspect)
				}
				wrong, others := split(lv.opinions, alike)
				found := lv.describe(em, f, wrong, others)
				for _, w := range wrong {
					found.witness(w.name(), w.event.View.Began, w.event)
				}
				if !em.neverAdded() {
					found.cite(em.Node, em.cause)
				}
				told = append(told, names(wrong)...)
				problems = append(problems, found)
			}
		}
	}
	return problems
}

// describe makes a problem whose text says how the wrong observers list a member, and how the others do.
func (lv *layerViews) describe(em *expectedMember, f flaw, wrong, others []opinion) problem {
	who := text.List(names(wrong))
	if len(others) == 0 && len(lv.silent) == 0 && len(wrong) > 2 {
		who = fmt.Sprintf("all %s nodes", number(len(wrong)))
	}
	found := problem{kind: f.kind, views: lv, subject: em, observers: names(wrong)}
	if said := wrong[0].says(lv.Layer, em, f.aspect); said != "" {
		found.what = fmt.Sprintf("%s still %s %s %s", who, singularOrPlural(len(wrong), "lists", "list"), em.label(), said)
	} else {
		found.what = fmt.Sprintf("%s still %s not list %s in %s", who, singularOrPlural(len(wrong), "does", "do"), em.label(), lv.Name)
	}
	others, _ = split(others, func(o opinion) bool { return !slices.Contains(lv.silent, o.name()) })
	if len(others) == 0 && f.expected != "" {
		found.detail = "; " + f.expected
	}
	groups := group(others, func(o opinion) string { return o.says(lv.Layer, em, f.aspect) })
	for _, g := range groups {
		who := text.List(names(g))
		if len(groups) == 1 && len(g) > 1 && len(lv.silent) == 0 {
			who = "the other " + number(len(g))
		}
		if said := g[0].says(lv.Layer, em, f.aspect); said != "" {
			found.detail += fmt.Sprintf("; %s %s it %s", who, singularOrPlural(len(g), "lists", "list"), strings.Replace(said, "as alive", "alive", 1))
		} else {
			found.detail += fmt.Sprintf("; %s %s not list it", who, singularOrPlural(len(g), "does", "do"))
		}
		found.cite("", g[0].event.Index)
	}
	return found
}

func names(opinions []opinion) []string {
	out := make([]string, len(opinions))
	for i, o := range opinions {
		out[i] = o.name()
	}
	return out
}

func split[T any](all []T, test func(T) bool) (yes, no []T) {
	for _, v := range all {
		if test(v) {
			yes = append(yes, v)
		} else {
			no = append(no, v)
		}
	}
	return yes, no
}

// group gathers values with equal keys, the largest group first.
func group[T any](all []T, key func(T) string) [][]T {
	var groups [][]T
	at := map[string]int{}
	for _, v := range all {
		k := key(v)
		if _, ok := at[k]; !ok {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], v)
	}
	slices.SortStableFunc(groups, func(a, b []T) int { return len(b) - len(a) })
	return groups
}
