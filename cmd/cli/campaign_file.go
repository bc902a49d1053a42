package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// campaignsDir holds the built-in campaigns, inside Program.Scenarios.
const campaignsDir = "campaigns"

func (p Program) campaignNames() []string {
	if p.Scenarios == nil {
		return nil
	}
	names, _ := fs.Glob(p.Scenarios, campaignsDir+"/*.yaml") // fails only on a bad pattern
	for i := range names {
		names[i] = strings.TrimSuffix(path.Base(names[i]), ".yaml")
	}
	return names
}

// campaignFile finds a built-in campaign, a system or a file, and the folder
// from which the paths in it count.
func (p Program) campaignFile(word string) (file *campaign.File, dir string, err error) {
	names, lower := p.campaignNames(), strings.ToLower(word)
	var source fs.File
	if slices.Contains(names, lower) {
		word = lower + ".yaml"
		source, err = p.Scenarios.Open(campaignsDir + "/" + word)
	} else {
		for _, system := range p.Systems {
			names = append(names, system.Name)
			if system.Name == lower {
				return &campaign.File{Name: lower, Runs: []campaign.Entry{{System: []plan.Word{plan.Word(lower)}}}}, ".", nil
			}
		}
		source, err = os.Open(word)
	}
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(word, "./"+string(filepath.Separator)) {
		err = nearest.Unknown("campaign or system", word, names)
	}
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = source.Close() }()
	if isSystemFile(word) {
		file = &campaign.File{Runs: []campaign.Entry{{System: []plan.Word{plan.Word(filepath.Base(word))}}}}
	} else if file, err = campaign.Parse(word, source); err != nil {
		return nil, "", err
	}
	anchorSystems(file.Runs, filepath.Dir(word))
	file.Name = cmp.Or(file.Name, strings.TrimSuffix(filepath.Base(word), filepath.Ext(word)))
	return file, filepath.Dir(word), nil
}

func (p Program) campaignScenario(dir, name string) (*plan.Scenario, error) {
	if strings.ContainsAny(name, "./") && !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	sc, isSystem, err := p.target(name)
	if isSystem {
		return nil, fmt.Errorf(`%s is a system: write "system: %[1]s"`, name)
	}
	return sc, err
}

// listed reads a flag that may be repeated, or hold several words with commas.
func listed(c *urfave.Context, name string) []plan.Word {
	return plan.Words(strings.Join(c.StringSlice(name), ","))
}

// overrideEntries lays the flags over every entry of a campaign.
func overrideEntries(c *urfave.Context, entries []campaign.Entry) error {
	var flags campaign.Entry
	for _, name := range []string{"version", "workload", "nemesis", "system"} {
		if c.IsSet(name) && listed(c, name) == nil {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	for _, version := range listed(c, "version") {
		flags.Version = append(flags.Version, string(version))
	}
	for _, text := range c.StringSlice("nodes") {
		sizes := strings.Split(text, ",")
		if strings.Contains(text, "=") {
			sizes = []string{text}
		}
		for _, size := range sizes {
			var nodes plan.Nodes
			if err := nodes.UnmarshalText([]byte(size)); err != nil {
				return fmt.Errorf("--nodes: %w", err)
			}
			flags.Nodes = append(flags.Nodes, nodes)
		}
	}
	set, err := settings(c)
	if err != nil {
		return err
	}
	limit, err := duration(c, "time-limit")
	outage, outageErr := duration(c, "max-outage")
	for i := range entries {
		e := &entries[i]
		e.UpgradeTo, e.MaxOutage = cmp.Or(c.String("upgrade-to"), e.UpgradeTo), cmp.Or(outage, e.MaxOutage)
		e.Set, e.TimeLimit = e.Set.With(set), cmp.Or(limit, e.TimeLimit)
		replace(&e.Version, flags.Version)
		replace(&e.Nodes, flags.Nodes)
		replace(&e.Workload, listed(c, "workload"))
		if len(e.System) > 0 {
			replace(&e.Nemesis, listed(c, "nemesis"))
		}
		if c.IsSet("rate") {
			e.Rate = new(c.Int("rate"))
		}
		if c.IsSet("seeds") {
			e.Seeds = new(c.Int("seeds"))
		}
	}
	return cmp.Or(err, outageErr)
}

func replace[T any](list *[]T, with []T) {
	if len(with) > 0 {
		*list = with
	}
}
