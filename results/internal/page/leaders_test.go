package page

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestASplitBrainIsTwoBarsAtOnce(t *testing.T) {
	r := newRun()
	for _, v := range []history.View{
		{Observer: "a", Leader: "id-a", Term: 2},
		{Observer: "b", Leader: "id-a"},
		{Observer: "b", Leader: "id-c"},
		{Observer: "c", Leader: "id-c", Term: 3},
		{Observer: "a"},
	} {
		v.Layer, v.Began = "raft", r.now()
		r.add(history.Event{View: &v})
	}
	r.wait(1)
	var got []string
	for _, b := range newDrawing(Run{History: &r.History}).leaderBars() {
		got = append(got, fmt.Sprintf("%s-%s %s", b.From, b.To, b.Hint))
	}
	if want := []string{"6-10 a · term 2 leads, say a, b", "8-11 c · term 3 leads, say b, c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
