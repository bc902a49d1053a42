package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

const pointsTopic = "points"

// listPoints prints a name on each line, so that other tools can read them.
func (s *session) listPoints(c *urfave.Context) error {
	if c.NArg() < 2 || c.NArg() > 3 {
		return errors.New("write: sunder list points SYSTEM|BINARY [PATTERN]")
	}
	given := c.Args().Get(2)
	pattern, err := regexp.Compile("(?i)" + given)
	if err != nil {
		// A name as a stack trace prints it, such as (*WAL).Save, is no regular expression.
		pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.ToValidUTF8(given, "")))
	}
	binaries, err := s.executables(c, c.Args().Get(1))
	if err != nil {
		return err
	}
	var listed strings.Builder
	for _, binary := range binaries {
		program, err := symbols.Open(binary.Path)
		if err != nil && len(binaries) == 1 {
			return err
		} else if err != nil {
			s.say(err.Error())
			continue
		}
		for _, f := range program.All() {
			if !f.Own && !c.Bool("all") || !pattern.MatchString(f.Name) && !pattern.MatchString(symbols.Plain(f.Name)) {
				continue
			}
			if len(binaries) > 1 {
				listed.WriteString(binary.Name + ": ")
			}
			listed.WriteString(text.Printable(f.Name))
			if f.Inlined {
				listed.WriteString("  (only inlined)")
			}
			listed.WriteString("\n")
		}
	}
	if listed.Len() == 0 {
		return noPoints(c, given)
	}
	s.print(listed.String())
	return nil
}

func noPoints(c *urfave.Context, pattern string) error {
	switch {
	case pattern == "":
		return fmt.Errorf("%s names none of its functions: it is stripped, and is not a Go program", c.Args().Get(1))
	case c.Bool("all"):
		return fmt.Errorf("no function matches %q", pattern)
	}
	return fmt.Errorf("none of the server's own functions matches %q: --all adds those of its libraries", pattern)
}

// executables finds the programs of a system or a scenario, or takes a file for one.
func (s *session) executables(c *urfave.Context, word string) ([]harness.Binary, error) {
	info, err := os.Stat(word)
	isName := errors.Is(err, fs.ErrNotExist) && !strings.Contains(word, "/") || s.hasSystem(word)
	if !isName && !yamlfile.IsFile(word) && (err != nil || !info.IsDir()) {
		if err == nil && !info.Mode().IsRegular() {
			err = fmt.Errorf("%s is not a regular file", word)
		}
		return []harness.Binary{{Path: word}}, err
	}
	sc, _, err := s.target(word)
	if err != nil {
		return nil, err
	}
	if c.IsSet("version") {
		sc.Override("version")
		sc.Version = c.String("version")
	}
	sc.Steps, sc.Workload = nil, []plan.Word{plan.None}
	job, err := harness.Resolve(sc, harness.Options{Systems: s.Systems, Workloads: s.Workloads, Checkers: s.Checkers, Progress: s.progress("")})
	if err != nil {
		return nil, err
	}
	binaries, err := job.Executables(c.Context)
	if err != nil {
		return nil, failed{fmt.Errorf("%w; to read a file that you have: sunder list points PATH", err)}
	}
	return binaries, nil
}

func (p Program) hasSystem(word string) bool {
	return slices.ContainsFunc(p.Systems, func(system systems.System) bool { return strings.EqualFold(system.Name, word) })
}
