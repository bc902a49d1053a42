package page

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// reign is a leader in one layer. Its term is no part of it, because in some
// systems only the leader itself tells that.
type reign struct {
	layer, leader string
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
		terms     = map[reign][]uint64{}
	)
	unfollow := func(o opinion, at time.Duration) {
		r, ok := following[o]
		delete(following, o)
		if !ok || slices.Contains(slices.Collect(maps.Values(following)), r) {
			return
		}
		words := d.nodeWithID(r.leader, since[r])
		if t := terms[r]; len(t) == 1 {
			words += fmt.Sprintf(" · term %d", t[0])
		} else if len(t) > 1 {
			words += fmt.Sprintf(" · terms %d to %d", slices.Min(t), slices.Max(t))
		}
		slices.SortFunc(followers[r], d.byNode)
		bars = append(bars, newBar(r.layer, interval{since[r], at}, "leader", words, words+" leads, say "+strings.Join(followers[r], ", ")))
		delete(followers, r)
		delete(terms, r)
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
		o, r := opinion{v.Layer, v.Observer}, reign{v.Layer, v.Leader}
		switch {
		case v.Error != "":
			// A request that timed out tells nothing about the time that it took.
			unfollow(o, max(v.Began, since[following[o]]))
		case v.Leader == "":
			unfollow(o, e.Time)
		case following[o] != r:
			unfollow(o, e.Time)
			following[o] = r
			if followers[r] == nil {
				since[r] = e.Time
			}
			if !slices.Contains(followers[r], v.Observer) {
				followers[r] = append(followers[r], v.Observer)
			}
		}
		if following[o] == r && v.Term > 0 && !slices.Contains(terms[r], v.Term) {
			terms[r] = append(terms[r], v.Term)
		}
	}
	for _, o := range slices.SortedFunc(maps.Keys(following), func(a, b opinion) int { return cmp.Compare(a.observer, b.observer) }) {
		unfollowAll(o.observer, d.end)
	}
	return bars
}

// nodeWithID names whoever runs with a member ID at a time, or else the first
// that ever did.
func (d *drawing) nodeWithID(id string, at time.Duration) string {
	if holders := d.holders(id, at); len(holders) > 0 {
		return strings.Join(holders, " or ")
	}
	if i := slices.IndexFunc(d.lives, func(l life) bool { return l.ID == id }); i >= 0 {
		return d.lives[i].Node
	}
	return id
}
