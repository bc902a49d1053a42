package scylla

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

// The words are those of upstream's gms/versioned_value.hh.
func TestGossipStatuses(t *testing.T) {
	for _, c := range []struct {
		status string
		alive  bool
		want   history.Status
	}{
		{"shutdown", true, history.Down},
		{"BOOT", true, history.Joining},
		{"BOOT", false, history.Down},
		{"UNKNOWN", true, history.Joining},
		{"LEAVING", true, history.Leaving},
		{"removing", false, history.Leaving},
		{"LEFT", true, history.Left},
		{"removed", false, history.Left},
	} {
		if got := gossipStatus(c.status, c.alive); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTheRingListsOwnersOfTokens(t *testing.T) {
	got := ringMembers([]string{"a", "b", "c"}, []pair{{"a", "A"}, {"c", "C"}, {"tokenless", "D"}}, []string{"b"}, []string{"c"})
	want := []history.Member{
		{ID: "A", Addr: "a", Status: history.Alive},
		{Addr: "b", Status: history.Joining},
		{ID: "C", Addr: "c", Status: history.Leaving},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
