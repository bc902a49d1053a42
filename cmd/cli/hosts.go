package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/ssh"
)

// hostFlags describe the ssh runtime. No Program lists it, since it is nothing without them.
func hostFlags() []urfave.Flag {
	return []urfave.Flag{
		&urfave.StringSliceFlag{Name: "host", Usage: "put a node on `[USER@]HOST[:PORT]`, over SSH; repeat it, or use commas"},
		&urfave.StringFlag{Name: "hosts", Usage: "a YAML `FILE` that lists such hosts"},
		&urfave.StringFlag{Name: "ssh-config", Usage: "the `FILE` of SSH settings", DefaultText: "~/.ssh/config"},
	}
}

// onHosts reports whether the flags ask for the ssh runtime.
func onHosts(c *urfave.Context) bool {
	return strings.EqualFold(c.String("runtime"), ssh.Name) || c.IsSet("host") || c.IsSet("hosts") || c.IsSet("ssh-config")
}

// hostedRuntime reads hostFlags, and connects to nothing.
func hostedRuntime(c *urfave.Context) (cluster.Runtime, error) {
	var (
		config ssh.Config
		err    error
	)
	switch name := c.String("runtime"); {
	case name != "" && !strings.EqualFold(name, ssh.Name):
		return nil, fmt.Errorf("--host, --hosts and --ssh-config are for the ssh runtime, not for %s", name)
	case c.String("image") != "":
		return nil, errors.New("the ssh runtime cannot run an --image")
	case c.IsSet("hosts") && c.IsSet("host"):
		return nil, errors.New("give --host or --hosts, not both")
	case c.IsSet("hosts"):
		config, err = ssh.ReadConfig(c.String("hosts"))
		if err != nil {
			return nil, fmt.Errorf("--hosts: %w", err)
		}
	}
	for _, list := range c.StringSlice("host") {
		for name := range strings.SplitSeq(list, ",") {
			config.Hosts = append(config.Hosts, ssh.Host{Name: strings.TrimSpace(name)})
		}
	}
	if c.IsSet("ssh-config") {
		config.SSHConfig = c.String("ssh-config")
	}
	config.SudoPassword = os.Getenv("SUNDER_SUDO_PASSWORD")
	return ssh.New(config)
}

// chosenRuntime returns the runtime that clusterFlags ask for, if it works.
func (s *session) chosenRuntime(c *urfave.Context) (cluster.Runtime, error) {
	if !onHosts(c) {
		return s.runtime(c.Context, c.String("runtime"), c.String("image") != "")
	}
	r, err := hostedRuntime(c)
	if err != nil {
		return nil, err
	}
	if err := r.Available(c.Context); err != nil {
		return nil, failed{fmt.Errorf("the ssh runtime does not work: %w", err)}
	}
	return r, nil
}
