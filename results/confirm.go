package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
)

// Confirm returns an error if the result is a pass that the folder's history does
// not bear out. A folder that was kept without its history is taken at its word.
func (f Folder) Confirm(r Result) error {
	if r.Verdict != checkers.Pass {
		return nil
	}
	h, err := f.History()
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := bearsOut(h, r); err != nil {
		return fmt.Errorf("%s: %s says pass, but the history is damaged: %w", f.Dir, resultFile, err)
	}
	return nil
}

func bearsOut(h *history.History, r Result) error {
	if h.End() == nil {
		return errors.New("it has no end record")
	}
	if Summarize(r.Dir, h, r.Judgement).Ops != r.Ops {
		return errors.New("its operations are not those that were judged")
	}
	return cmp.Or(integrity.Check(h), integrity.Complete(h))
}
