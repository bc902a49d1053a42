package verbs_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// fakeDisk is what a fake agent knows of its node's syncs.
type fakeDisk struct {
	writeBack time.Duration
	cuts      []cluster.PowerCut
}

var errNotTracked = errors.New("the disk is not tracked")

func (a *fakeAgent) TrackDisk(_ context.Context, writeBack time.Duration) error {
	defer a.lock()()
	a.disk.writeBack = writeBack
	return nil
}

func (a *fakeAgent) CutPower(_ context.Context, cut cluster.PowerCut) (cluster.Loss, error) {
	defer a.lock()()
	if a.disk.writeBack == 0 {
		return cluster.Loss{}, errNotTracked
	}
	for process, state := range a.states {
		if state != cluster.Gone {
			return cluster.Loss{}, fmt.Errorf("%s is still %s", process, state)
		}
	}
	if a.deaf.Load() {
		return cluster.Loss{}, cluster.ErrUntracked
	}
	a.disk.cuts = append(a.disk.cuts, cut)
	return cluster.Loss{Pages: 2, KeptPages: 1, Files: []string{"log"}}, nil
}

func (a *fakeAgent) BeginSyncFault(_ context.Context, f cluster.SyncFault) error {
	return a.mark(fmt.Sprint("syncs ", f.ID), true)
}

func (a *fakeAgent) CountSyncs(_ context.Context, id int) (int, error) {
	defer a.lock()()
	switch {
	case a.disk.writeBack == 0:
		return 0, errNotTracked
	case a.faults[fmt.Sprint("syncs ", id)] && a.states["server"] == cluster.Running:
		return 1, nil
	}
	return 0, nil
}

func (a *fakeAgent) EndSyncFault(_ context.Context, id int) error {
	return a.mark(fmt.Sprint("syncs ", id), false)
}
