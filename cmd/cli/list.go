package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

type listing struct {
	topic string
	rows  func() ([][]string, error)
}

func (s *session) listings() []listing {
	return []listing{
		{"systems", s.systemRows}, {"scenarios", s.scenarioRows}, {"workloads", s.workloadRows},
		{"faults", s.faultRows}, {"steps", s.stepRows}, {"runtimes", s.runtimeRows},
	}
}

func (s *session) listCommand() *urfave.Command {
	return &urfave.Command{
		Name:        "list",
		Usage:       "list the systems, scenarios, workloads, faults, steps or runtimes, or a server's crash points",
		ArgsUsage:   "[TOPIC] | points SYSTEM|BINARY [PATTERN]",
		Description: "sunder list\nsunder list faults\nsunder list points etcd --version 3.5.0 'wal.*save'",
		Flags: []urfave.Flag{
			&urfave.StringFlag{Name: "version", Usage: "for points: the server's `VERSION`", DefaultText: "the system's"},
			&urfave.BoolFlag{Name: "all", Usage: "for points: add the functions of the runtime and of other publishers' libraries"},
		},
		Action: s.list,
	}
}

func (s *session) list(c *urfave.Context) error {
	listings := s.listings()
	if c.NArg() > 0 {
		one, err := nearest.Find("topic", c.Args().First(), append(listings, listing{topic: pointsTopic}), func(l listing) string { return l.topic })
		if err != nil {
			return err
		}
		if one.topic == pointsTopic {
			return s.listPoints(c)
		}
		listings = []listing{one}
	}
	if c.IsSet("version") || c.IsSet("all") {
		return errors.New("--version and --all apply only to sunder list points")
	}
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	var sections []string
	for _, l := range listings {
		rows, err := l.rows()
		if err != nil {
			return failed{err}
		}
		sections = append(sections, l.topic+"\n"+table("  ", rows))
	}
	s.print(strings.Join(sections, "\n"))
	return nil
}

func (s *session) systemRows() (rows [][]string, _ error) {
	for _, system := range s.Systems {
		rows = append(rows, []string{system.Name, fmt.Sprintf("%s (default %s)", system.Doc, system.Version)})
		if system.Caveat != "" {
			rows = append(rows, []string{" ", system.Caveat})
		}
		for _, setting := range system.Settings {
			rows = append(rows, []string{" ", fmt.Sprintf("--set %s=%s: %s", setting.Key, strings.Join(setting.Choices, "|"), setting.Doc)})
		}
		if system.PassThrough != "" {
			rows = append(rows, []string{" ", "--set KEY=VALUE: " + system.PassThrough})
		}
	}
	return rows, nil
}

func (s *session) scenarioRows() (rows [][]string, _ error) {
	for _, name := range s.scenarioNames() {
		sc, _, err := s.target(name)
		if err != nil {
			return nil, err
		}
		about := strings.Join(strings.Fields(sc.Comment), " ")
		if first, _, more := strings.Cut(about, ". "); more {
			about = first + "."
		}
		rows = append(rows, []string{name, about})
	}
	return rows, nil
}

func (s *session) workloadRows() (rows [][]string, _ error) {
	for _, w := range (harness.Options{Systems: s.Systems, Workloads: s.Workloads}).AllWorkloads() {
		rows = append(rows, []string{w.Name, w.Doc})
	}
	return rows, nil
}

// faultRows lists the words of --nemesis.
func (s *session) faultRows() (rows [][]string, _ error) {
	kinds := slices.DeleteFunc(nemesis.Kinds(s.OwnFaults...), func(k plan.Kind) bool { return k.Generate == nil })
	var groups [][]string
	for _, word := range plan.Selectors(kinds) {
		var verbs []string
		for _, k := range kinds {
			switch {
			case k.Verb == word && k.OperatorError:
				rows = append(rows, []string{word, k.Doc + " (an operator error)"})
			case k.Verb == word:
				rows = append(rows, []string{word, k.Doc})
			case k.SelectedBy(plan.Word(word)) && word != plan.All:
				verbs = append(verbs, k.Verb)
			}
		}
		if len(verbs) > 0 {
			groups = append(groups, []string{word, "= " + strings.Join(verbs, ", ")})
		}
	}
	return slices.Concat(rows, groups, [][]string{{plan.All, "= every fault but operator errors and recoveries"}}), nil
}

// stepRows lists the verbs that only scenarios use.
func (s *session) stepRows() (rows [][]string, _ error) {
	for _, k := range nemesis.Kinds(s.OwnFaults...) {
		if k.Generate == nil {
			rows = append(rows, []string{k.Verb, k.Doc})
		}
	}
	return rows, nil
}

func (s *session) runtimeRows() (rows [][]string, _ error) {
	for _, r := range s.Runtimes {
		rows = append(rows, []string{r.Name()})
	}
	return append(rows, []string{"ssh", "on the machines that --host or --hosts names"}), nil
}
