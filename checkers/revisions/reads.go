package revisions

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// answers lists the requests that were answered at a revision.
func (j *judge) answers() []*ops.Op {
	return slices.DeleteFunc(slices.Clone(j.all), func(op *ops.Op) bool { return !op.OK() || op.Compacted || len(op.Parts) == 0 })
}

// before returns the revision of the state that a request found.
func before(op *ops.Op) int64 {
	if changed(op) {
		return op.Revision - 1
	}
	return op.Revision
}

// checkRealTime finds requests that met an older store than one that had already returned.
func (j *judge) checkRealTime() {
	calls := j.answers()
	returns := slices.SortedFunc(slices.Values(calls), func(a, b *ops.Op) int { return cmp.Compare(a.Return, b.Return) })
	var newest *ops.Op
	for _, op := range calls {
		j.answered++
		if changed(op) {
			j.acknowledged++
		}
		for ; returns[0].Before(op); returns = returns[1:] {
			if newest == nil || returns[0].Revision > newest.Revision {
				newest = returns[0]
			}
		}
		if newest != nil && before(op) < newest.Revision {
			j.order.Add("stale-revision", fmt.Sprintf("%s asked at %s and found the store at revision %d, but it had been at %d for %s by %s",
				op.Who(), ops.Seconds(op.From), before(op), newest.Revision, newest.Who(), ops.Seconds(newest.To)), cite(op), cite(newest))
		}
	}
}

// checkReads holds all that requests found against the log.
func (j *judge) checkReads() {
	for _, op := range j.answers() {
		for _, p := range op.Parts {
			switch {
			case p.F == history.Check && op.Refused && op.Found == p.Value:
				j.order.Add("wrong-refusal", fmt.Sprintf("%s was refused at %s, though it found %s as it expected", op.Who(), ops.Seconds(op.To), holding(p.Key, p.Value)), cite(op))
			case p.F == history.Check && op.Refused:
				j.found(op, p.Key, op.Found, before(op))
			case op.Refused:
			case p.F == history.Check, p.F == history.Read:
				j.found(op, p.Key, p.Value, cmp.Or(p.At, before(op)))
			case p.F == history.Delete && !p.Deleted:
				j.found(op, p.Key, "", before(op))
			}
		}
	}
}

func (j *judge) found(op *ops.Op, key, value string, revision int64) {
	report := func(kind, but string, proof ops.Cited) {
		j.order.Add(kind, fmt.Sprintf("%s found %s as of revision %d at %s, but %s", op.Who(), holding(key, value), revision, ops.Seconds(op.To), but),
			op.Cite("%s: found %s", describe(op), holding(key, value)), proof)
	}
	latest, edited := j.log.latest(key, revision)
	author := j.log.authors[pair{key, value}]
	written, placed := j.log.places[author]
	switch {
	case value == "":
		if edited && latest.Value != "" && !j.log.mayBeDeleted(key, latest.Revision, revision, op) {
			report("lost-write", "nothing had undone "+words(latest.Edit), latest.cite())
		}
	case !placed:
	case written.revision > revision:
		report("future-read", fmt.Sprint("that was written at revision ", written.revision), j.log.citePlace(author))
	case latest.Revision > written.revision:
		report("stale-read", words(latest.Edit)+" had replaced it", latest.cite())
	}
}
