package page

import (
	"fmt"
	"slices"
)

// versionTones is how many classes timeline.css has for versions.
const versionTones = 3

// versionBars draws the version that each node ran, if the run had several. A bar
// spans the restarts that kept the version.
func (d *drawing) versionBars() []bar {
	var (
		bars     []bar
		versions []string
		latest   = map[string]int{}
	)
	for _, l := range d.lives {
		if !slices.Contains(versions, l.Version) {
			versions = append(versions, l.Version)
		}
		kind := fmt.Sprint("version", slices.Index(versions, l.Version)%versionTones)
		next := newBar(l.Node, l.interval, kind, l.Version, l.Node+" runs "+l.Version)
		if i, ok := latest[l.Node]; ok && bars[i].Text == next.Text {
			bars[i].To = next.To
			continue
		}
		latest[l.Node], bars = len(bars), append(bars, next)
	}
	if len(versions) < 2 {
		return nil
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return d.byNode(string(a.lane), string(b.lane)) })
	return bars
}
