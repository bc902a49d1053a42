package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// laneGroup is a titled part of the time axis.
type laneGroup struct {
	Title string `json:"title"`
	Lanes []lane `json:"lanes"`
}

type lane struct {
	Name label `json:"name"`
	Bars []bar `json:"bars"`
}

// bar is a stretch of a lane. Kind is its class in timeline.css.
type bar struct {
	From seconds `json:"from"`
	To   seconds `json:"to"`
	Kind string  `json:"kind"`
	Text label   `json:"text,omitempty"`
	Hint label   `json:"hint,omitempty"`
	// Row keeps bars that overlap apart.
	Row int `json:"row,omitempty"`

	group string
	lane  label
}

// laneBars are the bars of one group, in the order of its lanes.
type laneBars struct {
	title string
	bars  []bar
}

func newBar(lane string, during interval, kind, words, hint string) bar {
	return bar{lane: label(text.Clip(lane, 200)), From: seconds(during.From), To: seconds(during.To), Kind: kind, Text: label(text.Clip(words, 200)), Hint: clipped(hint)}
}

func (d *drawing) lanes() []laneGroup {
	var all []bar
	for _, g := range []laneBars{
		{"Findings", append(d.findingBars(), d.transactionBars()...)},
		{"Processes and faults", d.nodeBars()},
		{"Versions", d.versionBars()},
		{"Leaders", d.leaderBars()},
		{"Could not serve", d.serveBars()},
		{"Scheduling stalls", d.stallBars()},
	} {
		for _, b := range g.bars {
			b.group = g.title
			all = append(all, b)
		}
	}
	groups := []laneGroup{}
	for _, b := range thin(d, all, barBudget, "bars on the time axis", func(b bar) (time.Duration, int) {
		return d.focus.Nearest(time.Duration(b.From), time.Duration(b.To)), 70 + b.Text.size() + b.Hint.size()
	}) {
		if len(groups) == 0 || groups[len(groups)-1].Title != b.group {
			groups = append(groups, laneGroup{Title: b.group})
		}
		g := &groups[len(groups)-1]
		i := slices.IndexFunc(g.Lanes, func(l lane) bool { return l.Name == b.lane })
		if i < 0 {
			i, g.Lanes = len(g.Lanes), append(g.Lanes, lane{Name: b.lane})
		}
		g.Lanes[i].Bars = append(g.Lanes[i].Bars, b)
	}
	for _, g := range groups {
		for _, l := range g.Lanes {
			stack(l.Bars)
		}
	}
	return groups
}

// stack gives each bar the first row that is free. Lives and exits lie behind
// and over the other bars, and take no room.
func stack(bars []bar) {
	const maxRows = 4
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.From, b.From) })
	var busyUntil [maxRows]seconds
	for i := range bars {
		b := &bars[i]
		if b.Kind == "life" || b.Kind == "crash" {
			continue
		}
		for b.Row < maxRows-1 && busyUntil[b.Row] > b.From {
			b.Row++
		}
		busyUntil[b.Row] = max(busyUntil[b.Row], b.To)
	}
}

func (d *drawing) phaseBars() []bar {
	bars := []bar{}
	for _, e := range d.History.Events {
		if e.Phase != "" {
			if n := len(bars); n > 0 {
				bars[n-1].To = seconds(e.Time)
			}
			bars = append(bars, newBar("", interval{e.Time, d.end}, "phase", string(e.Phase), ""))
		}
	}
	return bars
}

func (d *drawing) findingBars() []bar {
	var bars []bar
	for _, f := range d.Findings[:min(len(d.Findings), maxFindings)] {
		if f.FollowsFrom == "" {
			bars = append(bars, newBar(f.Property, interval{f.From, max(f.From, f.To)}, "finding", f.Kind, f.Summary))
		}
	}
	return bars
}

func (d *drawing) nodeBars() []bar {
	var bars []bar
	for _, l := range d.lives {
		bars = append(bars, newBar(l.Node, l.interval, "life", "", fmt.Sprintf("%s runs as %s at %s, boot %d", l.Node, l.Name, l.Addr, l.Boot)))
		if l.exit != nil && l.exit.Permit == "" {
			bars = append(bars, newBar(l.Node, interval{l.To, l.To}, "crash", "", exitText(l.exit)))
		}
	}
	for _, s := range d.steps {
		if !d.disturbs(s) {
			continue
		}
		kind, started := "step", d.startedBy(s.Until)
		if s.Fault {
			kind = "fault"
		}
		for _, node := range touched(s, started) {
			bars = append(bars, newBar(node, interval{s.From, s.Until}, kind, faultAt(s, node, started), s.Text))
		}
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return d.byNode(string(a.lane), string(b.lane)) })
	return bars
}

// touched lists the lanes that a step is drawn in: its targets, else the nodes
// whose links it cut.
func touched(s *steps.Step, started []string) []string {
	nodes := slices.Clone(s.Nodes)
	for _, l := range s.Links {
		if len(s.Nodes) == 0 && slices.Contains(started, l.From) && !slices.Contains(nodes, l.From) {
			nodes = append(nodes, l.From)
		}
	}
	if len(nodes) == 0 {
		return []string{"cluster"}
	}
	return nodes
}

// faultAt says what a step means for one node: "partition from n3 n4".
func faultAt(s *steps.Step, node string, started []string) string {
	peers := map[string][]string{}
	for _, peer := range append(slices.Clone(started), history.Clients) {
		out := slices.Contains(s.Links, history.Link{From: node, To: peer})
		in := slices.Contains(s.Links, history.Link{From: peer, To: node})
		switch {
		case out && in:
			peers["from"] = append(peers["from"], peer)
		case out:
			peers["outbound to"] = append(peers["outbound to"], peer)
		case in:
			peers["inbound from"] = append(peers["inbound from"], peer)
		}
	}
	words := s.Verb
	for _, direction := range []string{"from", "outbound to", "inbound from"} {
		if list := peers[direction]; list != nil {
			words += " " + direction + " " + strings.Join(list, " ")
		}
	}
	return words
}

// serveBars joins a node's failures to serve, each up to its next success.
func (d *drawing) serveBars() []bar {
	var bars []bar
	failing, served := map[string]int{}, map[string]bool{}
	for _, e := range d.History.Events {
		s := e.Serve
		if s == nil {
			continue
		}
		i, open := failing[s.Node]
		switch {
		case s.Error == "":
			if open && !served[s.Node] {
				bars[i] = bar{} // it was only starting
			}
			delete(failing, s.Node)
			served[s.Node] = true
		case open:
			// The last error is the lasting one.
			bars[i] = newBar(s.Node, interval{time.Duration(bars[i].From), e.Time}, "trouble", s.Error, s.Error)
		default:
			failing[s.Node], bars = len(bars), append(bars, newBar(s.Node, interval{s.Began, e.Time}, "trouble", s.Error, s.Error))
		}
	}
	bars = slices.DeleteFunc(bars, func(b bar) bool { return b == bar{} })
	slices.SortStableFunc(bars, func(a, b bar) int { return d.byNode(string(a.lane), string(b.lane)) })
	return bars
}

func (d *drawing) stallBars() []bar {
	var bars []bar
	for _, e := range d.History.Events {
		if s := e.Stall; s != nil {
			bars = append(bars, newBar("any node", interval{e.Time - s.Length, e.Time}, "stall", "", stallText(s)))
		}
	}
	return bars
}
