package membership

import (
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// property is one membership property. It has an eventual part, which judges snapshots while
// the cluster settles, or a watcher, which follows the whole history, or both.
type property struct {
	name string
	// applies is asked at the end of the history; nil means always.
	applies func(*Monitor) bool
	// problems is the eventual part: what is wrong in one snapshot.
	problems func(*snapshot) []problem
	// fromRequests means that the eventual part reads requests, not views.
	fromRequests bool
	// safety means that the property can hold even if the cluster never settled. Its eventual
	// part can only break it, and its findings are ranked first.
	safety bool
	// watch returns a new watcher for one history.
	watch func() watcher
	// holds is the report's sentence for when the eventual part held. The length of time is
	// appended to it.
	holds string
}

// properties is in the order of cause and effect: when several are broken, the
// earlier one is the likelier explanation of the later.
var properties = append(slices.Clone(baseProperties), canJoin)

// baseProperties are all the properties but can-join, which judges their eventual parts again
// after the join. List a new property here.
var baseProperties = []property{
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
	// sudden marks a finding about an event, such as a crash, as opposed to a missed deadline.
	// overBeforeHeal marks one whose effect had ended before the heal.
	sudden, overBeforeHeal bool
	// incidental marks a crash of the final join's node after it had logged why it could not
	// join. can-join reports that cause.
	incidental bool
	// layer names the layer whose views show the finding, if any do.
	layer string
}

func held(detail string) outcome      { return outcome{status: checkers.Held, detail: detail} }
func undecided(detail string) outcome { return outcome{status: checkers.Undecided, detail: detail} }

func broken(findings ...finding) outcome {
	return outcome{status: checkers.Broken, detail: findings[0].Summary, findings: findings}
}

func hasViews(m *Monitor) bool { return len(m.rules.Layers) > 0 }

const noViews = "no node ever gave a view"
