package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
)

// reign is a leader in one layer and term.
type reign struct {
	layer, leader string
	term          uint64
}

// leaderBars draws each leader for as long as any node that answers follows it,
// so a split brain shows as two bars at once.
func (d *drawing) leaderBars() []bar {
	type opinion struct{ layer, observer string }
	var (
		bars      []bar
		following = map[opinion]reign{}
		since     = map[reign]time.Duration{}
		followers = map[reign][]string{}
	)
	unfollow := func(o opinion, at time.Duration) {
		r, ok := following[o]
		delete(following, o)
		if !ok || slices.Contains(slices.Collect(maps.Values(following)), r) {
			return
		}
		name := d.nodeWithID(r.leader, since[r])
		words := name
		if r.term > 0 {
			words += fmt.Sprintf(" · term %d", r.term)
		}
		slices.SortFunc(followers[r], d.byNode)
		bars = append(bars, newBar(r.layer, interval{since[r], at}, "leader", words, words+" leads, say "+strings.Join(followers[r], ", ")))
		delete(followers, r)
	}
	unfollowAll := func(observer string, at time.Duration) {
		for _, o := range slices.SortedFunc(maps.Keys(following), func(a, b opinion) int { return cmp.Compare(a.layer, b.layer) }) {
			if o.observer == observer {
				unfollow(o, at)
			}
		}
	}
	for _, e := range d.History.Events {
		if e.Exit != nil {
			unfollowAll(e.Exit.Node, e.Time)
		}
		v := e.View
		if v == nil {
			continue
		}
		o, r := opinion{v.Layer, v.Observer}, reign{v.Layer, v.Leader, v.Term}
		switch {
		case v.Error != "":
			// A request that timed out tells nothing about the time that it took.
			unfollow(o, max(v.Began, since[following[o]]))
		case v.Leader == "":
			unfollow(o, e.Time)
		case following[o] != r:
			unfollow(o, e.Time)
			if following[o] = r; followers[r] == nil {
				since[r] = e.Time
			}
			if !slices.Contains(followers[r], v.Observer) {
				followers[r] = append(followers[r], v.Observer)
			}
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(following), func(a, b opinion) int { return cmp.Compare(a.observer, b.observer) }) {
		unfollowAll(o.observer, d.end)
	}
	return bars
}

// nodeWithID names the holder of a member ID at a time, or else its first.
func (d *drawing) nodeWithID(id string, at time.Duration) string {
	var holder *history.Identity
	for i, l := range d.lives {
		if l.ID == id && (holder == nil || l.From <= at && l.CloneOf == "") {
			holder = &d.lives[i].Identity
		}
	}
	if holder == nil {
		return id
	}
	return holder.Node
}
