package corpus

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// These bound a corpus to some megabytes.
const (
	MostPlans = 300
	MostBugs  = 100
)

// notesMark begins the last line of a plan's file.
const notesMark = "# corpus: "

// Entry is a kept plan.
type Entry struct {
	Scenario *plan.Scenario `json:"-"`
	// Path is that of its file.
	Path string `json:"-"`
	// Faults are those that its steps were drawn from.
	Faults []plan.Word `json:"faults"`
	// Took is how long its try took.
	Took time.Duration `json:"took,omitempty"`
	// Firsts are some of the features that it was the first to reach, and Points some of its points.
	Firsts []novelty.Feature `json:"firsts,omitempty"`
	Points []novelty.Point   `json:"points,omitempty"`
	// Bug is set if the plan is kept because it shows one.
	Bug *bugs.Bug `json:"bug,omitempty"`
}

type notes struct {
	Format int `json:"format"`
	*Entry
}

type reachedFile struct {
	Format int `json:"format"`
	*novelty.Map
}

// Corpus is a folder, as it was read and has been changed since. It is not safe for concurrent use.
type Corpus struct {
	Plans, Bugs []*Entry
	Reached     novelty.Map
	// Unread says which files were passed over, and why.
	Unread []error

	plans, bugs, reached shelf
	// merged lists the files that Reached includes.
	merged []string
}

// Open reads a folder, which need not exist. It writes nothing.
func Open(dir string, kinds []plan.Kind) *Corpus {
	c := &Corpus{
		plans: shelf{filepath.Join(dir, "plans"), ".yaml"}, bugs: shelf{filepath.Join(dir, "bugs"), ".yaml"},
		reached: shelf{filepath.Join(dir, "reached"), ".json"},
	}
	into := func(list *[]*Entry, ofBugs bool) func(string, []byte) error {
		return func(path string, data []byte) error {
			e, err := parseEntry(data, kinds)
			if err != nil {
				return err
			}
			if (e.Bug != nil) != ofBugs {
				return errors.New("it belongs in another folder")
			}
			e.Path, *list = path, append(*list, e)
			return nil
		}
	}
	c.Unread = slices.Concat(c.plans.each(into(&c.Plans, false)), c.bugs.each(into(&c.Bugs, true)), c.reached.each(c.mergeReached))
	return c
}

func parseEntry(data []byte, kinds []plan.Kind) (*Entry, error) {
	_, line, found := bytes.Cut(data, []byte("\n"+notesMark))
	if !found {
		return nil, errors.New("it is not a plan of a corpus")
	}
	n := notes{Entry: new(Entry)}
	err := json.Unmarshal(line, &n)
	if err := cmp.Or(err, checkFormat(n.Format)); err != nil {
		return nil, err
	}
	n.Scenario, err = plan.Parse("the plan", bytes.NewReader(data), kinds)
	return n.Entry, err
}

func (c *Corpus) mergeReached(path string, data []byte) error {
	file := reachedFile{Map: new(novelty.Map)}
	err := json.Unmarshal(data, &file)
	if err := cmp.Or(err, checkFormat(file.Format)); err != nil {
		return err
	}
	c.Reached.Merge(file.Map)
	c.merged = append(c.merged, path)
	return nil
}

// SaveReached writes Reached, in place of the files that it includes.
func (c *Corpus) SaveReached() error {
	data, _ := json.Marshal(reachedFile{format, &c.Reached}) // plain data cannot fail
	path, err := c.reached.put(data, c.merged...)
	if err == nil {
		c.merged = []string{path}
	}
	return err
}

// Worth is how much a plan promises: how rare its firsts still are, for each second that it takes.
func (c *Corpus) Worth(e *Entry) float64 {
	return c.Reached.Rarity(e.Firsts) / max(1, e.Took.Seconds())
}

// Put adds an entry, or saves one that has changed. Beyond the bounds, it drops the plans that
// are worth least, and first the bugs that it has not put since it was opened.
func (c *Corpus) Put(e *Entry) error {
	where, list, most := c.plans, &c.Plans, MostPlans
	if e.Bug != nil {
		where, list, most = c.bugs, &c.Bugs, MostBugs
	}
	line, _ := json.Marshal(notes{format, e}) // plain data cannot fail
	path, err := where.put(fmt.Appendf(e.Scenario.Marshal(), "%s%s\n", notesMark, line), e.Path)
	if err != nil {
		return err
	}
	*list = append(slices.DeleteFunc(*list, func(other *Entry) bool { return other == e || other.Path == path }), e)
	e.Path = path
	for len(*list) > most && err == nil {
		// Bugs are all worth nothing, and MinFunc takes the first of equals.
		err = c.Drop(slices.MinFunc(*list, func(a, b *Entry) int { return cmp.Compare(c.Worth(a), c.Worth(b)) }))
	}
	return err
}

// Drop removes an entry.
func (c *Corpus) Drop(e *Entry) error {
	is := func(other *Entry) bool { return other == e }
	c.Plans, c.Bugs = slices.DeleteFunc(c.Plans, is), slices.DeleteFunc(c.Bugs, is)
	// Another entry may have come to say the same, and then has the file.
	if slices.ContainsFunc(slices.Concat(c.Plans, c.Bugs), func(other *Entry) bool { return other.Path == e.Path }) {
		return nil
	}
	return remove(e.Path)
}
