package novelty

import (
	"maps"
	"math/big"
	"slices"
	"strings"
)

// Kind is a kind of feature.
type Kind string

// The kinds. A Crash is a function at which a try has stopped a server.
const (
	Function Kind = "f"
	State    Kind = "s"
	Line     Kind = "l"
	Crash    Kind = "c"
)

// Feature is something that a try can reach: its kind, a space, and its name.
type Feature string

// Of returns the feature of this kind with a name.
func (k Kind) Of(name string) Feature { return Feature(string(k) + " " + name) }

// Kind is the feature's.
func (f Feature) Kind() Kind {
	kind, _, _ := strings.Cut(string(f), " ")
	return Kind(kind)
}

// These bound a map to a few megabytes.
const (
	mostFeatures = 60_000
	mostContexts = 1024
)

// Map is what tries have reached. Its zero value is empty.
type Map struct {
	// Tries counts those that reached each feature.
	Tries map[Feature]int `json:"tries"`
	// Within has, for each function, a bit for each of the Contexts in which it was reached.
	Within   map[Feature]*big.Int `json:"within"`
	Contexts []string             `json:"contexts"`
}

// News is what a try was the first to reach.
type News struct {
	Features []Feature
	// Elsewhere lists the functions that had been reached only in other contexts.
	Elsewhere []Feature
}

// Add counts a try's features.
func (m *Map) Add(r Reach) (news News) {
	m.makeRoom()
	features := r.Features
	for _, context := range slices.Sorted(maps.Keys(r.Calls)) {
		bit := m.bit(context)
		for _, name := range r.Calls[context] {
			f := Function.Of(name)
			features = append(features, f)
			if m.mark(f, bit) && m.Tries[f] > 0 {
				news.Elsewhere = append(news.Elsewhere, f)
			}
		}
	}
	for _, f := range distinct(features) {
		m.Tries[f]++
		if m.Tries[f] == 1 {
			news.Features = append(news.Features, f)
		}
	}
	news.Elsewhere = distinct(news.Elsewhere)
	return news
}

// Merge adds what another map has. Merging the same map again changes nothing.
func (m *Map) Merge(other *Map) {
	m.makeRoom()
	for f, tries := range other.Tries {
		m.Tries[f] = max(m.Tries[f], tries, 1)
	}
	for i, context := range other.Contexts {
		bit := m.bit(context)
		for f, within := range other.Within {
			if within != nil && within.Bit(i) == 1 && m.Tries[f] > 0 {
				m.mark(f, bit)
			}
		}
	}
}

// Count is how many features of a kind have been reached.
func (m *Map) Count(kind Kind) (count int) {
	for f := range m.Tries {
		if f.Kind() == kind {
			count++
		}
	}
	return count
}

// worths weighs the kinds. States come in endless small variations, and a log line is one that the
// server's authors thought worth telling.
var worths = map[Kind]float64{Function: 1, Line: 2, State: 0.25}

// Rarity is high for features that few tries have reached.
func (m *Map) Rarity(features []Feature) (sum float64) {
	for _, f := range features {
		sum += worths[f.Kind()] / float64(max(1, m.Tries[f]))
	}
	return sum
}

// bit returns a context's position, or -1 if there is no room for it.
func (m *Map) bit(context string) int {
	i := slices.Index(m.Contexts, context)
	if i < 0 && len(m.Contexts) < mostContexts {
		i, m.Contexts = len(m.Contexts), append(m.Contexts, context)
	}
	return i
}

// mark reports whether the function had not been reached in that context.
func (m *Map) mark(f Feature, bit int) bool {
	if m.Within[f] == nil {
		m.Within[f] = new(big.Int)
	}
	if bit < 0 || m.Within[f].Bit(bit) == 1 {
		return false
	}
	m.Within[f].SetBit(m.Within[f], bit, 1)
	return true
}

// makeRoom has a full map forget the half that was reached least. That takes out the noise
// of a talkative log, and the functions of versions that are long gone.
func (m *Map) makeRoom() {
	if m.Tries == nil {
		m.Tries, m.Within = map[Feature]int{}, map[Feature]*big.Int{}
	}
	if len(m.Tries) < mostFeatures {
		return
	}
	all := slices.Sorted(maps.Keys(m.Tries))
	slices.SortStableFunc(all, func(a, b Feature) int { return m.Tries[b] - m.Tries[a] })
	for _, f := range all[mostFeatures/2:] {
		delete(m.Tries, f)
		delete(m.Within, f)
	}
}

func distinct[T ~string](list []T) []T { return slices.Compact(slices.Sorted(slices.Values(list))) }
