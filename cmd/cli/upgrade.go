package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// extractor is a runtime that can copy a program out of an image.
type extractor interface {
	Extract(ctx context.Context, image, program string, to io.Writer, progress func(string)) error
}

// folderExtractor can copy a package's libraries too.
type folderExtractor interface {
	ExtractFolder(ctx context.Context, image, folder, to string, progress func(string)) error
}

// upgradeTo reads --upgrade-to. Only a word with a tag or a digest is taken for an
// image, so that a slip in a version or a path sets off no pull.
func (s *session) upgradeTo(c *urfave.Context, sc *plan.Scenario, o *harness.Options) (err error) {
	if !c.IsSet("upgrade-to") {
		return nil
	}
	sc.Override("upgrade-to")
	word := c.String("upgrade-to")
	_, notVersion := servers.Normalize(word)
	switch _, notFile := os.Stat(word); {
	case notVersion == nil:
		sc.UpgradeTo = word
		return nil
	case word == o.Image && word != "":
		return fmt.Errorf("--upgrade-to: the cluster starts on %s already", word)
	case notFile == nil || filepath.IsAbs(word) || strings.HasPrefix(word, "."):
	case strings.Contains(filepath.Base(word), ":"):
		word, err = s.extract(c.Context, word, sc, *o)
		if err != nil {
			return err
		}
	default:
		return fmt.Errorf("--upgrade-to: %q is not a version such as 3.6.12, nor a file, nor an image with its :TAG", word)
	}
	o.Binaries = append(o.Binaries, harness.Binary{Name: harness.UpgradeBinary, Path: word})
	return nil
}

// checkLaterBinaries keeps upstream's release from standing in for a build that a
// run was upgraded to.
func checkLaterBinaries(c *urfave.Context, ran []history.Server) error {
	for i, s := range ran {
		given := slices.ContainsFunc(c.StringSlice("binary"), func(flag string) bool {
			name, _, _ := strings.Cut(flag, "=")
			version, _ := servers.Normalize(name)
			return version == s.Version
		})
		if i > 0 && s.Name == ran[0].Name && s.Source == "binary" && !given {
			return fmt.Errorf("the run changed to a binary: give it again, as --binary %s", text.Printable(text.ShellWord(s.Version+"="+s.Origin)))
		}
	}
	return nil
}

// extract copies the system's server out of an image, and returns where it is kept.
func (s *session) extract(ctx context.Context, image string, sc *plan.Scenario, o harness.Options) (string, error) {
	system, err := o.FindSystem(sc)
	if err != nil {
		return "", sc.ErrorAt("system", err)
	}
	for _, runtime := range s.Runtimes {
		if engine, ok := runtime.(extractor); ok {
			binary, err := s.keepFromImage(ctx, engine, image, system.Programs[0])
			if err != nil {
				return "", failed{fmt.Errorf("--upgrade-to: %w", err)}
			}
			return binary.Path, nil
		}
	}
	return "", fmt.Errorf("--upgrade-to: no runtime of this program can read the image %s", image)
}

func (s *session) keepFromImage(ctx context.Context, engine extractor, image string, p systems.Program) (servers.Binary, error) {
	file := func(name string) func(io.Writer) error {
		return func(to io.Writer) error { return engine.Extract(ctx, image, name, to, s.say) }
	}
	binary, err := servers.Cache{}.Keep(p.Name, image, file(cmp.Or(p.Path, p.Name)))
	folders, copiesFolders := engine.(folderExtractor)
	if !errors.Is(err, servers.ErrScript) || p.Layout == nil || !copiesFolders {
		return binary, err
	}
	l := *p.Layout
	return servers.Cache{}.KeepPackage(p.Name, image, l, file(path.Join(l.InImage, l.Executable)), func(dir string) error {
		return folders.ExtractFolder(ctx, image, path.Join(l.InImage, l.Libraries), dir, s.say)
	})
}
