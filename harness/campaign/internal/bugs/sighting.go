package bugs

import (
	"path"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/availability"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/checkers/replicas"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/internal/fingerprint"
)

// Sighting is what one run showed of one bug.
type Sighting struct {
	Cause checkers.Finding
	// Symptoms are fingerprints.
	Symptoms []string
}

// Sightings groups the findings of a run.
func Sightings(findings []checkers.Finding) (all []Sighting) {
	var symptoms []string
	diverged := slices.ContainsFunc(findings, func(f checkers.Finding) bool { return divergence(f.ID()) })
	for _, f := range findings {
		twin := slices.IndexFunc(all, func(s Sighting) bool { return alike(s.Cause.ID(), f.ID()) })
		switch {
		case f.FollowsFrom != "" || slices.ContainsFunc(all, func(s Sighting) bool { return s.Cause.ID() == f.ID() }):
		case diverged && WrongAnswer(f.ID()):
			symptoms = union(symptoms, f.ID())
		case twin >= 0:
			all[twin].Symptoms = union(all[twin].Symptoms, f.ID())
		default:
			all = append(all, Sighting{Cause: f})
		}
	}
	if i := slices.IndexFunc(all, func(s Sighting) bool { return divergence(s.Cause.ID()) }); i >= 0 {
		all[i].Symptoms = symptoms
	}
	return all
}

// Shows reports whether the sighting has a fingerprint, as its cause or as a symptom.
func (s Sighting) Shows(id string) bool { return s.Cause.ID() == id || slices.Contains(s.Symptoms, id) }

// Accounts reports whether the sighting shows a fingerprint, or what would have caused it.
func (s Sighting) Accounts(id string) bool {
	return s.Shows(id) || alike(s.Cause.ID(), id) || divergence(s.Cause.ID()) && WrongAnswer(id)
}

func divergence(id string) bool { return fingerprint.Property(id) == replicas.Property }

// WrongAnswer holds for the findings of workloads, which are about the data that clients saw.
func WrongAnswer(id string) bool {
	others := append(membership.Properties(), replicas.Property, availability.Property, recovery.Property)
	return !slices.Contains(others, fingerprint.Property(id))
}

// crashSite is a crash's function and the first words of its message, or "". The rest of a message often tells only of the occasion.
func crashSite(id string) string {
	message, frame, found := strings.Cut(id, "@")
	if !found {
		return ""
	}
	words := strings.Split(path.Base(message), "-")
	return strings.Join(append(words[:min(3, len(words))], frame), " ")
}

func sameCrash(a, b string) bool { return crashSite(a) != "" && crashSite(a) == crashSite(b) }

// alike holds for one crash, and for one kind of wrong answer, as the checkers of two properties tell it.
func alike(a, b string) bool {
	kind := func(id string) string {
		_, rest, _ := strings.Cut(id, "/"+fingerprint.Property(id)+"/")
		return rest
	}
	return sameCrash(a, b) || WrongAnswer(a) && WrongAnswer(b) && kind(a) == kind(b)
}

// AboutData reports whether a fingerprint tells of wrong data, which takes a workload to show.
func AboutData(id string) bool { return divergence(id) || WrongAnswer(id) }

// momentary lists the membership properties and kinds of finding that one event breaks. The others are broken by a missed deadline.
var momentary = []string{"no-unplanned-exit", "no-resurrection", "unique-identity", "two-leaders"}

// Stuck reports whether a fingerprint tells of members that do not settle, which shows only once a run's faults are over.
func Stuck(id string) bool {
	atOnce := slices.ContainsFunc(strings.Split(id, "/"), func(part string) bool { return slices.Contains(momentary, part) })
	return slices.Contains(membership.Properties(), fingerprint.Property(id)) && !atOnce
}

func union(list []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(list, more))))
}
