package custom

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/systems/servers"
)

var (
	// launcher matches executables whose job is to start other programs.
	launcher = regexp.MustCompile(`^(sh|bash|dash|ash|zsh|env|unshare|su|sudo|runuser|setpriv|gosu|erl)$`)
	// installed matches a path at which a package or a user has put something.
	installed = regexp.MustCompile(`(?:^|[\s=:"'])(/(?:usr|opt|home|s?bin|lib|srv)/[\w./+-]*)`)
)

// checkExportable refuses a system whose export could not run. An export takes the
// programs along with their shared libraries, and nothing else of this machine.
// inImage means that the nodes without an image of their role's are given one.
func (d *description) checkExportable(inImage bool) error {
	if d.project != nil {
		return d.checkSelfContained()
	}
	const mend = `name an image that has it, with --image or as the role's "image"`
	for i := range d.Roles {
		r := &d.Roles[i]
		if inImage || r.hasImage() || len(d.Programs) > 0 && d.Programs[0].Image != "" {
			continue
		}
		for j, p := range r.Processes {
			at := r.place(fmt.Sprint("processes.", j))
			if why := d.needsMore(p.Run[0].source); why != "" {
				return d.errorAt(at, "an export has only the programs themselves, and %s: %s", why, mend)
			}
			if name, _, _ := strings.Cut(p.User, ":"); strings.Trim(name, "0123456789") != "" && name != "nobody" && name != "root" {
				return d.errorAt(at+".user", "an export has no user %q: give a number, or %s", name, mend)
			}
			if path := installedPath(slices.Concat(p.Run, p.Env)...); path != "" {
				return d.errorAt(at, "an export would lack %s: %s", path, mend)
			}
		}
		for _, f := range d.filesOf(r) {
			if path := installedPath(f.Text, text{source: string(f.content)}); path != "" {
				return d.errorAt(f.at, "an export would lack %s: %s", path, mend)
			}
		}
	}
	return nil
}

// needsMore says why a program does not run with only its libraries, if that can be told.
func (d *description) needsMore(name string) string {
	programs := d.system().Programs
	for _, p := range programs {
		if p.Name != name || p.Command == "" {
			continue
		}
		base := filepath.Base(p.Command)
		_, err := servers.Command(p.Name, p.Command)
		switch {
		case errors.Is(err, servers.ErrScript):
			return name + " is a script that needs its interpreter"
		case interpreter.MatchString(base):
			return base + " needs its libraries"
		case launcher.MatchString(base):
			return base + " starts others"
		}
	}
	return ""
}

func installedPath(texts ...text) string {
	for _, t := range texts {
		for line := range strings.Lines(t.source) {
			if m := installed.FindStringSubmatch(line); m != nil && !strings.HasPrefix(strings.TrimSpace(line), "#") {
				return m[1]
			}
		}
	}
	return ""
}

// checkSelfContained refuses a Compose file that means something else on the reader's machine, or gives a secret away.
func (d *description) checkSelfContained() error {
	switch {
	case len(d.project.Inherited) > 0:
		return fmt.Errorf("%s takes %s from the environment, which an export does not have: put it into .env", d.servicesFile, d.project.Inherited[0])
	case len(d.withheld) > 0:
		return fmt.Errorf("%s needs %s, which holds a secret, and an export is for others to read: write a value for tests into the Compose file instead", d.servicesFile, d.withheld[0])
	}
	return nil
}
