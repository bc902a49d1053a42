package page

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/internal/text"
)

// maxUnreached bounds the functions that an index names for one search.
const maxUnreached = 20_000

// Search is a guided campaign's search in an index.
type Search struct {
	searchlog.Search
	// Dir is the campaign's folder, relative to the index.
	Dir string
}

// Link is for the template.
func (s Search) Link(b searchlog.Bug) string {
	return (&url.URL{Path: path.Join(s.Dir, path.Base(b.Run), "report.html")}).String()
}

// Tries is for the template.
func (s Search) Tries() string { return text.Tries(len(s.Samples)) }

// Curve is a count that grows over a campaign's time.
type Curve struct {
	Title string
	// First and Last are the counts at the bottom and the top of the plot.
	First, Last int
	// Points is a line of steps in a square of 100.
	Points string
}

// Curves is for the template. What the first try reached is the baseline, since beside it all later news would be flat.
func (s Search) Curves() []Curve {
	bugs := []moment{{}}
	for i, b := range s.Bugs {
		bugs = append(bugs, moment{b.After, i + 1})
	}
	curves := []Curve{s.curve("bugs", bugs)}
	for _, reached := range []struct {
		title string
		count func(searchlog.Sample) int
	}{
		{"functions reached", func(at searchlog.Sample) int { return at.Functions }},
		{"membership states", func(at searchlog.Sample) int { return at.States }},
		{"kinds of log line", func(at searchlog.Sample) int { return at.Lines }},
	} {
		var moments []moment
		for _, at := range s.Samples {
			if n := reached.count(at); n > 0 {
				moments = append(moments, moment{at.At, n})
			}
		}
		if len(moments) > 0 {
			curves = append(curves, s.curve(reached.title, moments))
		}
	}
	return curves
}

type moment struct {
	at    time.Duration
	count int
}

func (s Search) curve(title string, moments []moment) Curve {
	c := Curve{Title: title, First: moments[0].count, Last: moments[len(moments)-1].count}
	y := func(m moment) float64 { return 100 - 100*float64(m.count-c.First)/float64(max(1, c.Last-c.First)) }
	var points []string
	for i, m := range moments {
		x := min(100, 100*m.at.Seconds()/max(1, s.Spent.Seconds()))
		if before := moments[max(0, i-1)]; i == 0 || m.count != before.count {
			points = append(points, fmt.Sprintf("%.1f,%.1f %.1[1]f,%.1[3]f", x, y(before), y(m)))
		}
	}
	c.Points = strings.Join(append(points, fmt.Sprintf("100,%.1f", y(moments[len(moments)-1]))), " ")
	return c
}

// UnreachedPackage is a package, and those of its functions that no try has reached.
type UnreachedPackage struct {
	Name      string
	Functions []string
}

// Packages is for the template. Those with the most unreached functions come first.
func (s Search) Packages() (packages []*UnreachedPackage) {
	byName := map[string]*UnreachedPackage{}
	for _, function := range s.Unreached[:min(len(s.Unreached), maxUnreached)] {
		name, rest := symbols.Split(function)
		if byName[name] == nil {
			byName[name] = &UnreachedPackage{Name: cmp.Or(name, "(no package)")}
			packages = append(packages, byName[name])
		}
		byName[name].Functions = append(byName[name].Functions, rest)
	}
	slices.SortStableFunc(packages, func(a, b *UnreachedPackage) int { return len(b.Functions) - len(a.Functions) })
	return packages
}
