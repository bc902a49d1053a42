package revisions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// checkWatches judges each watch from the revision that it asked for. A client
// that resumes asks for the next one, so this covers reconnection too.
func (j *judge) checkWatches() {
	receives := map[int64][]*ops.Op{}
	for _, op := range j.all {
		if op.F == history.Receive {
			receives[op.Watch] = append(receives[op.Watch], op)
		}
	}
	for _, op := range j.all {
		if op.F == history.Watch && op.OK() {
			j.watches++
			w := watch{op, receives[op.ID]}
			got, last := j.checkOrder(w)
			j.checkComplete(w, got, last)
			j.checkProgress(w)
			j.checkCutOff(w, last)
			j.checkCaughtUp(w, last)
		}
	}
}

type watch struct {
	open     *ops.Op
	receives []*ops.Op
}

func (w watch) cite() ops.Cited { return w.open.Cite("watch %s", w.start()) }

func (w watch) start() string {
	if w.open.At == 0 {
		return fmt.Sprint("opened at revision ", w.open.Revision)
	}
	return fmt.Sprint("from revision ", w.open.At)
}

func (w watch) String() string { return fmt.Sprintf("the watch of %s, %s,", w.open.Who(), w.start()) }

// checkOrder returns what the watch delivered, and the highest revision of that.
func (j *judge) checkOrder(w watch) (map[history.Edit]bool, int64) {
	var newest fact
	got := map[history.Edit]bool{}
	for _, op := range w.receives {
		for _, e := range op.Edits {
			j.delivered++
			switch f := (fact{e, op}); {
			case got[e] || e.Revision < newest.Revision:
				again := ""
				if got[e] {
					again = " again"
				}
				j.watch.Add("rewind", fmt.Sprintf("%v had reached revision %d, and by %s went back and delivered %s%s", w, newest.Revision, ops.Seconds(op.To), words(e), again),
					f.cite(), newest.cite(), w.cite())
			case e.Revision < w.open.At:
				j.watch.Add("before-start", fmt.Sprintf("%v delivered %s by %s", w, words(e), ops.Seconds(op.To)), f.cite(), w.cite())
			default:
				newest = f
			}
			got[e] = true
		}
	}
	return got, newest.Revision
}

func (j *judge) checkComplete(w watch, got map[history.Edit]bool, last int64) {
	from := w.open.At
	if from == 0 {
		// The store may tell its revision a moment after the watch has begun.
		from = w.open.Revision + 1
		for e := range got {
			from = min(from, e.Revision)
		}
	}
	rest := w.receives
	for _, f := range j.log.between(from, last) {
		if got[f.Edit] || !strings.HasPrefix(f.Key, w.open.Key) {
			continue
		}
		reaches := func(e history.Edit) bool { return e.Revision >= f.Revision }
		for !slices.ContainsFunc(rest[0].Edits, reaches) {
			rest = rest[1:]
		}
		next, kind := fact{rest[0].Edits[slices.IndexFunc(rest[0].Edits, reaches)], rest[0]}, "missing-put"
		if f.Value == "" {
			kind = "missing-delete"
		}
		j.watch.Add(kind, fmt.Sprintf("%v never delivered %s, but went on to %s by %s", w, words(f.Edit), words(next.Edit), ops.Seconds(next.source.To)),
			next.cite(), f.cite(), w.cite())
	}
}
