package cli

import (
	"embed"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers/imported"
	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/internal/nearest"
)

// completeWord is how the shells' scripts ask what may come next. They hold no
// names themselves, so they stay right for any version and any Program.
const completeWord = "__complete"

//go:embed completions
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func (s *session) completionCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "completion",
		Usage:     "print a script that completes commands, flags and names in a shell",
		ArgsUsage: strings.Join(shells, "|"),
		Description: `sunder completion bash > ~/.local/share/bash-completion/completions/sunder
sunder completion zsh > "${fpath[1]}/_sunder"
sunder completion fish > ~/.config/fish/completions/sunder.fish`,
		Action: func(c *urfave.Context) error {
			if err := arguments(c, 1, 1); err != nil {
				return err
			}
			shell := strings.ToLower(c.Args().First())
			script, err := completionScripts.ReadFile("completions/sunder." + shell)
			if err != nil {
				return nearest.Unknown("shell", shell, shells)
			}
			s.print(string(script))
			return nil
		},
	}
}

// complete prints what the last of the words may become.
func (s *session) complete(commands []*urfave.Command, words []string) {
	if len(words) == 0 {
		return
	}
	before, word := words[:len(words)-1], words[len(words)-1]
	if flag, _, ok := strings.Cut(word, "="); ok && strings.HasPrefix(flag, "-") {
		before = append(slices.Clone(before), flag)
	}
	// In --nemesis=kill,pa only the last name is open.
	settled := word[:strings.LastIndexAny(word, "=,")+1]
	for _, offer := range s.offers(commands, before, strings.HasPrefix(word[len(settled):], "-")) {
		if strings.HasPrefix(settled+offer, word) {
			s.print(settled + offer + "\n")
		}
	}
}

// offers lists the flags, or else the names, that may follow some words.
func (s *session) offers(commands []*urfave.Command, before []string, flags bool) (offers []string) {
	if len(before) == 0 && flags {
		return []string{"--help", "--version"}
	}
	if len(before) == 0 || before[0] == "help" {
		for _, c := range commands {
			if !c.Hidden {
				offers = append(offers, c.Name)
			}
		}
		return offers
	}
	command, err := findCommand(commands, before[0])
	if err != nil {
		return nil
	}
	if name, ok := strings.CutPrefix(before[len(before)-1], "--"); ok {
		if takesValue, _ := findFlag(command, name); takesValue {
			return s.namesFor("--" + name)
		}
	}
	if flags {
		return append(flagNames(command), "--help")
	}
	return s.namesFor(command.Name)
}

// namesFor lists the values of a flag, or the arguments of a command, that are not paths.
func (s *session) namesFor(what string) (names []string) {
	switch what {
	case "run", "compose":
		return append(s.namesUnder("systems"), s.scenarioNames()...)
	case "campaign":
		return append(s.namesUnder("systems"), s.campaignNames()...)
	case "list":
		for _, l := range s.listings() {
			names = append(names, l.topic)
		}
		names = append(names, pointsTopic)
	case "schema":
		for _, schema := range s.schemas() {
			names = append(names, schema.of)
		}
	case "completion":
		return shells
	case "--system", "--runtime", "--workload":
		return s.namesUnder(what[2:] + "s")
	case "--nemesis":
		return append(s.namesUnder("faults"), "none")
	case "--consistency":
		return transactions.Levels()
	case "--model":
		return imported.Models()
	}
	return names
}

// namesUnder returns the names that sunder list shows under a topic.
func (s *session) namesUnder(topic string) (names []string) {
	all := s.listings()
	rows, _ := all[slices.IndexFunc(all, func(l listing) bool { return l.topic == topic })].rows() // then nothing is offered
	for _, row := range rows {
		if name := strings.TrimSpace(row[0]); name != "" {
			names = append(names, name)
		}
	}
	return names
}
