package harness

import (
	"context"
	"errors"
	"time"

	"github.com/sunder-harness/sunder/results"
)

// Record is Run without the judging, for benchmarks that record millions of operations.
func (j *Job) Record(ctx context.Context, folder results.Folder) error {
	return errors.Join(j.record(ctx, folder, folder.Evidence()))
}

// Window is the one that the job's history will state.
func (j *Job) Window() time.Duration { return j.header("", nil).Rules.Window }
