package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/nearest"
)

// clusterFlags are those of every command that starts clusters.
func clusterFlags() []urfave.Flag {
	return append([]urfave.Flag{
		&urfave.StringFlag{Name: "runtime", Usage: "the `RUNTIME`; see sunder list runtimes", DefaultText: "docker if an engine answers, else local"},
		&urfave.StringSliceFlag{Name: "binary", Usage: "run the server at `[NAME=]PATH` and build none"},
		&urfave.StringFlag{Name: "image", Usage: "run the server in the container `IMAGE`, pulled if absent"},
		&urfave.StringFlag{Name: "config", Usage: "your own configuration of etcd or Consul, at `PATH`"},
		&urfave.BoolFlag{Name: "secure", Usage: "turn on mutual TLS and access control, with credentials made for the run"},
		&urfave.BoolFlag{Name: "save-data", Usage: "on a violation, also save each node's data directory, which is not redacted"},
		agentFlag(),
		&urfave.StringFlag{Name: "out", Usage: "the `FOLDER` for run folders", Value: harness.DefaultOut},
		&urfave.BoolFlag{Name: "json", Usage: "print result.json, one line for each run"},
		&urfave.BoolFlag{Name: "verbose", Aliases: []string{"v"}, Usage: "copy the controller's log to standard error"},
	}, hostFlags()...)
}

// options reads clusterFlags.
func (s *session) options(c *urfave.Context) (harness.Options, error) {
	o, err := s.optionsWithoutRuntime(c)
	if err == nil {
		o.Runtime, err = s.chosenRuntime(c)
	}
	return o, unlessInterrupted(c.Context, err)
}

func (s *session) optionsWithoutRuntime(c *urfave.Context) (harness.Options, error) {
	o := harness.Options{
		Systems: s.Systems, Workloads: s.Workloads, OwnFaults: s.OwnFaults, Checkers: s.Checkers,
		Image: c.String("image"), Agent: c.String("agent"), Out: c.String("out"),
		Config: c.String("config"), Secure: c.Bool("secure"), SaveData: c.Bool("save-data"),
	}
	if c.IsSet("config") && o.Config == "" {
		return o, errors.New("--config is empty")
	}
	for _, flag := range c.StringSlice("binary") {
		name, path, named := strings.Cut(flag, "=")
		if !named || strings.ContainsAny(name, `/\`) {
			name, path = "", flag
		}
		o.Binaries = append(o.Binaries, harness.Binary{Name: name, Path: path})
	}
	if _, err := os.Stat(o.Agent); err != nil && o.Agent != "" {
		return o, fmt.Errorf("--agent: %w", err)
	}
	if c.Bool("verbose") {
		o.Verbose = s.terminal
	}
	return o, nil
}

// runtime returns the one named, or else the first that works here.
func (s *session) runtime(ctx context.Context, name string, needsImages bool) (cluster.Runtime, error) {
	candidates := s.Runtimes
	if name != "" {
		named, err := nearest.Find("runtime", name, s.Runtimes, cluster.Runtime.Name)
		if err != nil {
			return nil, err
		}
		candidates = []cluster.Runtime{named}
	}
	var problems []error
	for _, r := range candidates {
		if needsImages && r.Name() != "docker" {
			continue
		}
		err := r.Available(ctx)
		if err == nil {
			return r, nil
		}
		problems = append(problems, fmt.Errorf("the %s runtime does not work here: %w", r.Name(), err))
	}
	if len(problems) == 0 {
		return nil, fmt.Errorf("the %s runtime cannot run an --image", name)
	}
	return nil, failed{errors.Join(problems...)}
}
