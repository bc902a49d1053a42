package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/custom"
)

// schemaDir holds the JSON Schemas, beside the file that init writes.
const schemaDir = ".sunder"

func (s *session) authoringCommands() []*urfave.Command {
	return []*urfave.Command{{
		Name:      "init",
		Usage:     "write a system file that runs as it is, to turn into your own",
		ArgsUsage: "[FILE]",
		Description: `It also puts JSON Schemas for your editor into ` + schemaDir + ` beside the file.

sunder init
sunder init tests/my-database.yaml
sunder init --from docker-compose.yml`,
		Flags: []urfave.Flag{
			&urfave.StringFlag{Name: "from", Usage: "start from the services of a Compose `FILE`, which stays as it is"},
		},
		Action: s.initialize,
	}, s.schemaCommand()}
}

func (s *session) initialize(c *urfave.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	path, starter := cmp.Or(c.Args().First(), "my-system"), "# yaml-language-server: $schema="+schemaDir+"/system.schema.json\n"+custom.Starter()
	if from := c.String("from"); c.IsSet("from") {
		var err error
		starter, err = custom.StarterFor(from)
		if err != nil {
			return err
		}
		path = cmp.Or(c.Args().First(), filepath.Join(filepath.Dir(from), "sunder.yaml"))
	}
	if info, err := os.Stat(path); c.NArg() == 1 && (err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1])) {
		path = filepath.Join(path, "my-system")
	}
	if !yamlfile.IsFile(path) {
		path += ".yaml"
	}
	if from := c.String("from"); from != "" && !inOneFolder(from, path) {
		return fmt.Errorf("%s must be in the folder of %s, since a run copies files only from there", path, from)
	}
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s exists already: give another name, as in sunder init other.yaml", path))
	}
	schemas := filepath.Join(filepath.Dir(path), schemaDir)
	if err := os.MkdirAll(schemas, 0o755); err != nil {
		return err
	}
	for _, schema := range s.schemas() {
		if err := atomicfile.Write(filepath.Join(schemas, schema.of+".schema.json"), schema.text); err != nil {
			return failed{err}
		}
	}
	starter = strings.ReplaceAll(starter, "THIS_FILE", text.ShellWord(filepath.Base(path)))
	if err := atomicfile.Write(path, []byte(starter)); err != nil {
		return failed{err}
	}
	s.print(fmt.Sprintf("wrote %s, and schemas for your editor in %s\nnext: sunder run %s\n", path, schemas, text.ShellWord(path)))
	return nil
}

func inOneFolder(a, b string) bool {
	first, err := os.Stat(filepath.Dir(a))
	second, failed := os.Stat(filepath.Dir(b))
	return err == nil && failed == nil && os.SameFile(first, second)
}
