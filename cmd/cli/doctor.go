package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/systems/confine"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

func (s *session) doctorCommand() *urfave.Command {
	return &urfave.Command{
		Name:        "doctor",
		Usage:       "say what works on this machine, and how to mend what does not",
		Description: "Exits 0 if some runtime works, and 4 if none does. Given hosts, it tries only those.\n\nsunder doctor\nsunder doctor --host db1,db2,db3",
		Flags:       append(hostFlags(), agentFlag()),
		Action:      s.doctor,
	}
}

func (s *session) doctor(c *urfave.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	runtimes := s.Runtimes
	if onHosts(c) {
		hosted, err := hostedRuntime(c)
		if err != nil {
			return err
		}
		runtimes = []cluster.Runtime{hosted}
	}
	health := checkers.Error
	for _, r := range runtimes {
		var lacks map[cluster.Feature]error
		err := r.Available(c.Context)
		if err == nil {
			// A runtime that starts may still lack a kernel module.
			lacks, err = cluster.Survey(c.Context, r, c.String("agent"))
		}
		if c.Err() != nil {
			return errInterrupted
		}
		works := "made two nodes and cut the link between them"
		if err == nil && health != checkers.Pass {
			health = checkers.Pass
			if !onHosts(c) {
				works += "; it is the default"
			}
		}
		s.diagnose(r.Name()+" runtime", works, err)
		if err != nil {
			continue
		}
		for _, feature := range cluster.Features() {
			s.diagnose(fmt.Sprintf("%s can %s", r.Name(), feature), "tried on a node", lacks[feature])
		}
	}
	confined, err := confine.Method()
	s.diagnose("drivers", confined, err)
	goPath, err := exec.LookPath("go")
	if err != nil {
		err = errors.New("not on the PATH, so no server can be built: install Go, or pass --binary or --image")
	}
	s.diagnose("go", goPath, err)
	for _, system := range s.Systems {
		s.diagnose(system.Name+" "+system.Version, whereabouts(system.Programs[0], system.Version), nil)
	}
	return verdict(health)
}

// whereabouts says where a run would get the program.
func whereabouts(p systems.Program, version string) string {
	if binary, ok := (servers.Cache{}).Cached(p.Name, version); ok {
		return binary.Path
	}
	switch {
	case p.Package == "" && p.Archive != nil && runtime.GOARCH != "amd64":
		return "not in the cache, and old versions are published only for amd64: if the download fails, pass --binary"
	case p.Package != "" || p.Archive != nil:
		return "not in the cache yet: the first run gets it, which can take minutes"
	case p.Command != "":
		return "runs " + p.Command + " from this machine"
	case p.Image != nil:
		return "only in the image " + p.Image(version) + ", which the docker runtime pulls"
	}
	return "needs --binary or --image"
}

func (s *session) diagnose(what, works string, err error) {
	if err != nil {
		s.print(indented("", fmt.Sprintf("no   %s: %v", what, err)))
	} else {
		s.print(indented("", fmt.Sprintf("ok   %s: %s", what, works)))
	}
}
