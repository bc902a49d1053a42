// Package campaign runs many plans within a budget, and says what is new.
//
// A campaign is a matrix of cells, each a system or a scenario on one version. Each cell runs
// in numbered rounds, and one run of a cell is a case. The case of a given cell and round
// depends only on the campaign's seed. So shards need not talk to each other, and a journal of
// the finished rounds is enough to resume a campaign.
//
// A guided campaign gives that up for its random cells: their cases depend on what earlier ones
// reached, and come from the packages below this one. Begin with internal/search.
package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// Catalog is what a campaign's entries can name.
type Catalog struct {
	// Harness has the systems, the workloads and the runtime.
	Harness harness.Options
	// Scenarios are the names of the built-in scenarios.
	Scenarios []string
	// Open reads a built-in scenario or a file.
	Open func(name string) (*plan.Scenario, error)
	// Only, if not empty, names the only systems to keep.
	Only []plan.Word
}

// Campaign is a file whose matrix has been expanded and validated.
type Campaign struct {
	Name    string
	cells   []*cell
	harness harness.Options
	// binaries are the server programs that the user supplied. They are kept here because the
	// field harness, which is only for planning, omits them.
	binaries []harness.Binary

	mu sync.Mutex
	// fits remembers whether a fault can be drawn for a cluster.
	fits map[string]bool
}

// cell is one combination of the matrix.
type cell struct {
	name   string
	entry  Entry
	system systems.System
	// base is a scenario, or what the cell's random plans have in common.
	base   *plan.Scenario
	random bool
	// config is the digest of the user's configuration.
	config string
	// controls is set in a cell that runs a scenario's control. It lists the findings that the
	// scenario expects, and that the control must not show.
	controls []plan.Word
	// faults and workloads are those that a random plan draws from.
	faults, workloads []plan.Word
	// pace is the system's, as the user's configuration stretches it.
	pace systems.Pace
}

func (c *cell) version() string { return cmp.Or(c.base.Version, c.system.Version) }

// New expands a file's matrix into cells. Any error is a mistake in the user's input.
func New(f *File, catalog Catalog) (*Campaign, error) {
	c := &Campaign{Name: f.Name, harness: catalog.Harness.Planning(), binaries: catalog.Harness.Binaries, fits: map[string]bool{}}
	for _, name := range catalog.Only {
		if _, err := c.system(string(name)); err != nil {
			return nil, err
		}
	}
	for i, entry := range f.Runs {
		if err := c.add(entry, catalog); err != nil {
			return nil, f.source.ErrorAt(fmt.Sprint("runs.", i), err)
		}
	}
	if len(c.cells) == 0 {
		return nil, errors.New("the campaign has nothing to run for that system")
	}
	if catalog.Harness.Image != "" || len(catalog.Harness.Binaries) > 0 {
		for _, other := range c.cells {
			if first := c.cells[0]; other.system.Name != first.system.Name || other.version() != first.version() {
				return nil, fmt.Errorf("--binary and --image supply one server, and the campaign runs both %s and %s: narrow it with --system or --version", first.name, other.name)
			}
		}
	}
	return c, nil
}

// Endless reports whether only a budget can end the campaign.
func (c *Campaign) Endless() bool {
	return slices.ContainsFunc(c.cells, func(c *cell) bool { return c.entry.Seeds == nil })
}

func (c *Campaign) system(name string) (systems.System, error) {
	return c.harness.FindSystem(&plan.Scenario{System: name})
}

func (c *Campaign) add(e Entry, catalog Catalog) error {
	if err := e.check(); err != nil {
		return err
	}
	subjects, err := catalog.subjects(e)
	if err != nil {
		return err
	}
	for _, subject := range subjects {
		if len(catalog.Only) > 0 && !slices.Contains(catalog.Only, plan.Word(strings.ToLower(subject.System))) {
			continue
		}
		for _, version := range orElse(e.Version, subject.Version) {
			for _, workload := range orElse(e.Workload, "") {
				if err := c.addCells(e, *subject, version, workload); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func orElse[T any](list []T, fallback T) []T {
	if len(list) == 0 {
		return []T{fallback}
	}
	return list
}

// subjects returns an entry's scenarios, or an empty one for each of its systems.
func (catalog Catalog) subjects(e Entry) ([]*plan.Scenario, error) {
	var subjects []*plan.Scenario
	for _, system := range e.System {
		subjects = append(subjects, &plan.Scenario{System: string(system)})
	}
	for _, pattern := range e.Scenario {
		names := []string{pattern}
		if strings.Contains(pattern, "*") {
			names = slices.DeleteFunc(slices.Clone(catalog.Scenarios), func(name string) bool {
				matches, _ := path.Match(strings.ToLower(pattern), name) // a bad pattern matches nothing
				return !matches
			})
		}
		for _, name := range names {
			sc, err := catalog.Open(name)
			if err != nil {
				return nil, err
			}
			if e.KnownBugs == nil || *e.KnownBugs == (len(sc.Expect) > 0) {
				subjects = append(subjects, sc)
			}
		}
		if len(names) == 0 {
			return nil, fmt.Errorf("no built-in scenario matches %q: see sunder list scenarios", pattern)
		}
	}
	if len(subjects) == 0 {
		return nil, errors.New(`"known-bugs" leaves none of the scenarios`)
	}
	return subjects, nil
}

// addCells adds one combination, and its control if the entry asks for that.
func (c *Campaign) addCells(e Entry, sc plan.Scenario, version string, workload plan.Word) (err error) {
	sc.Version = version
	if version != "" {
		sc.Version, err = servers.Normalize(version)
		if err != nil {
			return err
		}
	}
	if workload != "" {
		sc.Workload = plan.Words(strings.ReplaceAll(string(workload), "+", ","))
	}
	sc.Set, sc.TimeLimit, sc.Rate = sc.Set.With(e.Set), cmp.Or(e.TimeLimit, sc.TimeLimit), cmp.Or(e.Rate, sc.Rate)
	sc.UpgradeTo, sc.MaxOutage = cmp.Or(e.UpgradeTo, sc.UpgradeTo), cmp.Or(e.MaxOutage, sc.MaxOutage)
	if err := c.addCell(e, &sc, workload); err != nil || !e.Control || sc.Control == nil {
		return err
	}
	control, err := sc.Controlled()
	if err != nil {
		return err
	}
	control.Name += "-control"
	control.Comment = "The control of " + sc.Name + "."
	if control.Version != "" {
		control.Version, err = servers.Normalize(control.Version)
		if err != nil {
			return err
		}
	}
	if err := c.addCell(e, control, workload); err != nil {
		return err
	}
	c.cells[len(c.cells)-1].controls = sc.Expect
	return nil
}

func (c *Campaign) addCell(e Entry, base *plan.Scenario, workload plan.Word) error {
	system, err := c.harness.FindSystem(base)
	if err != nil {
		return err
	}
	added := &cell{entry: e, system: system, base: base, random: len(e.System) > 0}
	name := strings.TrimSpace(fmt.Sprint(cmp.Or(base.Name, system.Name), " ", added.version(), " ", workload))
	added.name = name
	for n := 2; slices.ContainsFunc(c.cells, func(other *cell) bool { return other.name == added.name }); n++ {
		added.name = fmt.Sprintf("%s (%d)", name, n)
	}
	for _, nodes := range orElse(e.Nodes, base.Nodes) {
		sized := *base
		sized.Nodes = nodes
		job, err := harness.Prepare(&sized, c.harness)
		if err != nil {
			return err
		}
		added.config, added.pace = job.Tailoring().Digest, cmp.Or(job.Tailoring().Pace, system.Pace)
	}
	if added.random {
		if err := c.findChoices(added); err != nil {
			return err
		}
	}
	c.cells = append(c.cells, added)
	return nil
}

// prepare validates a scenario and fills it in, with steps if there are faults.
func (c *Campaign) prepare(sc *plan.Scenario, faults []plan.Word) (*plan.Scenario, error) {
	o := c.harness
	o.Faults = faults
	job, err := harness.Prepare(sc, o)
	if err != nil {
		return nil, err
	}
	// Prepare fills in the default version. Undo that, so that a supplied binary can report its own.
	job.Scenario.Version = sc.Version
	return job.Scenario, nil
}
