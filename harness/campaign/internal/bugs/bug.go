package bugs

import (
	"slices"
)

const (
	// mostRoutes is how many ways to a bug are told apart. One with more is taken to come by any.
	mostRoutes = 4
	mostRuns   = 50
)

// Bug is one cause, with what is known about it.
type Bug struct {
	// Cause and Symptoms are fingerprints.
	Cause    string   `json:"cause"`
	Summary  string   `json:"summary"`
	Symptoms []string `json:"symptoms,omitempty"`
	// Routes are the needs of shrunk plans. A bug that has not been shrunk has none.
	Routes []Needs `json:"routes,omitempty"`
	// Runs names the folders of the latest ordinary runs that showed it.
	Runs []string `json:"runs,omitempty"`
}

// Has reports whether a fingerprint is the bug's cause or one of its symptoms.
func (b *Bug) Has(id string) bool { return b.Cause == id || slices.Contains(b.Symptoms, id) }

// Harmless reports whether the bug gives clients wrong answers and leaves the cluster whole. It then hides little.
func (b *Bug) Harmless() bool { return WrongAnswer(b.Cause) }

// InTheWay reports whether a plan with these needs has all that the bug needs.
func (b *Bug) InTheWay(plan Needs) bool {
	return slices.ContainsFunc(b.Routes, func(route Needs) bool { return route.Within(plan) })
}

// Threatens reports whether a plan is likely to meet the bug. Wrong data mostly has more ways to it than its routes.
func (b *Bug) Threatens(plan Needs) bool { return b.InTheWay(plan) || b.Resembles(b.Cause, plan) }

// CrashesAs reports whether a fingerprint tells of the bug's own crash. Its site identifies a crash, whatever led to it.
func (b *Bug) CrashesAs(id string) bool { return sameCrash(b.Cause, id) }

// Explains reports whether a fingerprint, shown by a plan with these needs, is this bug again.
// Until a bug has been shrunk, it is given the benefit of the doubt.
func (b *Bug) Explains(id string, plan Needs) bool {
	if b.Has(id) && b.CrashesAs(id) {
		return true
	}
	if (b.Cause == id || b.CrashesAs(id)) && (len(b.Routes) == 0 || len(b.Routes) >= mostRoutes) {
		return true
	}
	return slices.ContainsFunc(b.Routes, func(route Needs) bool {
		// A wrong answer that needs no fault comes in any workload that asks the same.
		anywhere := b.Cause == id && b.Harmless() && len(route.faults()) == 0
		return anywhere || b.Has(id) && route.core().Within(plan)
	})
}

// Resembles reports whether a fingerprint tells of wrong data, as the bug does, after the very faults that the bug needs.
// Each workload tells of one lost write in its own words. A wrong answer may come from members that differ, but not the reverse.
func (b *Bug) Resembles(id string, plan Needs) bool {
	return (WrongAnswer(id) && AboutData(b.Cause) || divergence(id) && divergence(b.Cause)) && slices.ContainsFunc(b.Routes, plan.SameFaults)
}

// Learn takes in a sighting that the bug explains. If the plan lacked something that a route has,
// the bug does not need that. It reports whether the bug has changed.
func (b *Bug) Learn(s Sighting, plan Needs) (changed bool) {
	before := len(b.Symptoms)
	b.addSymptoms(append(slices.Clone(s.Symptoms), s.Cause.ID()))
	changed = len(b.Symptoms) > before
	if b.InTheWay(plan) {
		return changed
	}
	for _, route := range b.Routes {
		// Without its point, a route would bar every crash point, and with them many other bugs.
		if route.core().Within(plan) && len(route.only(at)) == 0 {
			b.addRoute(slices.DeleteFunc(slices.Clone(route), func(need string) bool { return !slices.Contains(plan, need) }))
			return true
		}
	}
	return changed
}

// Blame notes that the cause was itself a symptom of what a sighting shows.
func (b *Bug) Blame(s Sighting) {
	earlier := b.Cause
	b.Cause, b.Summary = s.Cause.ID(), s.Cause.Summary
	b.addSymptoms(append(slices.Clone(s.Symptoms), earlier))
}

func (b *Bug) addSymptoms(ids []string) {
	b.Symptoms = slices.DeleteFunc(union(b.Symptoms, ids...), func(id string) bool { return id == b.Cause })
}

// ShownBy notes ordinary runs.
func (b *Bug) ShownBy(runs ...string) {
	b.Runs = union(b.Runs, runs...) // names begin with the time
	b.Runs = b.Runs[max(0, len(b.Runs)-mostRuns):]
}

// Same reports whether two bugs that have been shrunk are one.
func Same(a, b *Bug) bool {
	if len(a.Routes) == 0 || len(b.Routes) == 0 {
		return false
	}
	x, y := a.Routes[0], b.Routes[0]
	needFaults, nested := len(x.only(step)) > 0, x.Within(y) || y.Within(x)
	switch {
	case a.Cause == b.Cause, alike(a.Cause, b.Cause):
		return !AboutData(a.Cause) || needFaults == (len(y.only(step)) > 0) || nested
	case a.Has(b.Cause), b.Has(a.Cause):
		return nested || x.SameFaults(y)
	}
	return a.Resembles(b.Cause, y) || b.Resembles(a.Cause, x)
}

// Absorb makes another bug a part of this one.
func (b *Bug) Absorb(other *Bug) {
	ids := slices.Concat(other.Symptoms, []string{other.Cause, b.Cause})
	if divergence(other.Cause) {
		b.Cause, b.Summary = other.Cause, other.Summary
	}
	b.addSymptoms(ids)
	b.ShownBy(other.Runs...)
	for _, route := range other.Routes {
		b.addRoute(route)
	}
}

// TakeAsSymptom is Absorb for a bug that has not been shrunk, and so has no say in the cause.
func (b *Bug) TakeAsSymptom(other *Bug) {
	b.addSymptoms(slices.Concat(other.Symptoms, []string{other.Cause}))
	b.ShownBy(other.Runs...)
}

// addRoute keeps no route that is another one with something added.
func (b *Bug) addRoute(route Needs) {
	if !b.InTheWay(route) {
		b.Routes = append(slices.DeleteFunc(b.Routes, route.Within), route)
		b.Routes = b.Routes[:min(len(b.Routes), mostRoutes)]
	}
}
