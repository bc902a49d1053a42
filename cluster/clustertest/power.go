//go:build linux

package clustertest

import (
	"errors"
	"fmt"
	"os"
	"path"
	"runtime"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// journal appends a text to a file and syncs it, appends another and does not, and then idles.
func journal(args []string) error {
	if err := os.MkdirAll(path.Dir(args[0]), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, first := f.WriteString(args[1])
	fmt.Println("sync:", errors.Unwrap(f.Sync()))
	_, second := f.WriteString(args[2])
	if err := errors.Join(first, second); err != nil {
		return err
	}
	return idle(nil)
}

// jot writes a text to a file, and does not sync it.
func jot(args []string) error {
	return errors.Join(os.MkdirAll(path.Dir(args[0]), 0o700), os.WriteFile(args[0], []byte(args[1]), 0o600))
}

func testPower(t *testing.T, rt cluster.Runtime) {
	_, nodes := rig(t, rt, 1)
	n, log := nodes[0], path.Join(cluster.DataDir, "wal", "log")
	err := n.TrackDisk(t.Context(), time.Hour)
	if runtime.GOARCH != "amd64" {
		wantError(t, err, "only on amd64")
		return
	}
	must(t, err)
	cut := func(t *testing.T, process string) cluster.Loss {
		t.Helper()
		must(t, n.Signal(t.Context(), process, cluster.Kill))
		n.awaitExit(t, process)
		loss, err := n.CutPower(t.Context(), cluster.PowerCut{})
		must(t, err)
		return loss
	}
	awaitSync := func(t *testing.T, id int) {
		t.Helper()
		eventually(t, "a sync meets the fault", func() bool {
			met, err := n.CountSyncs(t.Context(), id)
			must(t, err)
			return met > 0
		})
	}

	t.Run("what was not synced is lost, unless a command set it up", func(t *testing.T) {
		id := path.Join(cluster.DataDir, "id")
		n.play(t, "jot", id, "1")
		n.startReady(t, puppet("first", "journal", log, "a", "b"))
		_, err := n.CutPower(t.Context(), cluster.PowerCut{})
		wantError(t, err, "still running")
		equal(t, "the files that lost something", fmt.Sprint(cut(t, "first").Files), "[wal/log]")
		equal(t, "the log", n.read(t, log), "a")
		equal(t, "the ID", n.read(t, id), "1")
	})

	t.Run("what the controller wrote is kept, and nothing with it", func(t *testing.T) {
		n.startReady(t, puppet("second", "journal", path.Join(cluster.DataDir, "other"), "a", "b"))
		must(t, n.WriteFile(t.Context(), log, []byte("new"), 0o600))
		equal(t, "the files that lost something", fmt.Sprint(cut(t, "second").Files), "[other]")
		equal(t, "the log", n.read(t, log), "new")
	})

	t.Run("a sync fails", func(t *testing.T) {
		must(t, n.BeginSyncFault(t.Context(), cluster.SyncFault{ID: 1, Fail: true}))
		n.startReady(t, puppet("failing", "journal", log, "c", "d"))
		n.awaitLine(t, "failing", "sync: input/output error")
		must(t, n.EndSyncFault(t.Context(), 1))
		cut(t, "failing")
		equal(t, "the log", n.read(t, log), "new")
	})

	t.Run("a sync hangs through a pause", func(t *testing.T) {
		must(t, n.BeginSyncFault(t.Context(), cluster.SyncFault{ID: 2, Hang: true}))
		must(t, n.Start(t.Context(), puppet("hanging", "journal", log, "e", "f")))
		awaitSync(t, 2)
		must(t, n.Signal(t.Context(), "hanging", cluster.Stop))
		n.wantState(t, "hanging", cluster.Paused)
		must(t, n.Signal(t.Context(), "hanging", cluster.Continue))
		equal(t, "the lines before the heal", len(n.lines("hanging")), 0)
		must(t, n.EndSyncFault(t.Context(), 2))
		n.awaitLine(t, "hanging", "ready")
		cut(t, "hanging")
		equal(t, "the log", n.read(t, log), "newe")
	})
}
