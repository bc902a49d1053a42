package membership

import (
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// property is judged by its eventual part, its safety part, or both.
type property struct {
	name string
	// applies is asked at the end of the history; nil means always.
	applies func(*Monitor) bool
	// problems is the eventual part: what is wrong in one snapshot.
	problems func(*snapshot) []problem
	// fromRequests means that the eventual part reads requests, not views.
	fromRequests bool
	// safety means that the property can hold in a history that never settled.
	safety bool
	// watch starts the part that looks at the whole history.
	watch func() watcher
	// holds says what was seen when the eventual part held.
	holds string
}

// properties is in the order of cause and effect: when several are broken, the
// earlier one is the likelier explanation of the later.
var properties = append(slices.Clone(ofViews), canJoin)

// ofViews are all the properties but can-join, which judges them again after the join.
var ofViews = []property{
	uniqueIdentity,
	noResurrection,
	noUnplannedExit,
	everyNodeServes,
	singleLeader,
	noStuckMember,
	rosterHolds,
	viewsAgree,
	layersAgree,
}

// watcher follows a history from start to end.
type watcher interface {
	// observe is called after the monitor has taken the event.
	observe(m *Monitor, e history.Event)
	outcome(a *audit) outcome
}

// outcome is the judgement of a property, or of one part of it. The zero value
// leaves the property out.
type outcome struct {
	status   checkers.Status
	detail   string
	findings []finding
	notes    []string
}

// finding is a Finding with what is needed to tell causes from symptoms.
type finding struct {
	checkers.Finding
	// sudden marks an event that no earlier lag explains, as opposed to a
	// missed deadline. passed marks one whose effect was over before the heal.
	sudden, passed bool
	// incidental marks a crash of a server that had already given up for a cause
	// which another finding tells.
	incidental bool
	// layer is that of the views which show it, if any do.
	layer string
}

func held(detail string) outcome      { return outcome{status: checkers.Held, detail: detail} }
func undecided(detail string) outcome { return outcome{status: checkers.Undecided, detail: detail} }

func broken(findings ...finding) outcome {
	return outcome{status: checkers.Broken, detail: findings[0].Summary, findings: findings}
}

func hasViews(m *Monitor) bool { return len(m.rules.Layers) > 0 }

const noViews = "no node ever gave a view"
