package revisions

import (
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// checkProgress finds a progress notification that ran ahead of the events. A client
// resumes after the revision of such a notification, and would never get those events.
func (j *judge) checkProgress(w watch) {
	next := w.open.At
	if next == 0 {
		next = w.open.Revision + 1
	}
	for _, op := range w.receives {
		for _, e := range op.Edits {
			next = max(next, e.Revision+1)
		}
		if !op.OK() || op.Compacted || op.Revision == 0 {
			continue
		}
		j.notifications++
		for _, f := range j.log.between(next, op.Revision) {
			if strings.HasPrefix(f.Key, w.open.Key) {
				j.watch.Add("early-progress", fmt.Sprintf("%v was told by %s that it had all events up to revision %d, but it had not been sent %s",
					w, ops.Seconds(op.To), op.Revision, words(f.Edit)), op.Cite("progress: revision %d", op.Revision), f.cite(), w.cite())
				break
			}
		}
	}
}
