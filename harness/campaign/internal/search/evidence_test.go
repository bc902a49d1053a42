package search

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

func TestOnlyTheServersOwnFramesAreTakenFromAStack(t *testing.T) {
	exit := &history.Exit{Tail: []string{
		"panic: db.serve", "log.(*Logger).Panic(0x1)", "db.(*Store).put(0x1, {0x2, 0x3})", "\t/src/db/store.go:7 +0x1", "db.serve.func1()", "db.(*Store).put(0x4)",
	}}
	h := &history.History{Events: []history.Event{{}, {Exit: exit}}}
	got := framesIn(checkers.Finding{Evidence: []int{0, 1, 9}}, h, []string{"db.(*Store).put", "db.serve", "db.serve.func1"})
	if want := []string{"db.(*Store).put", "db.serve.func1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
