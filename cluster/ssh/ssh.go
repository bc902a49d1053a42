// Package ssh runs each node on a host of its own, reached over SSH.
//
// The hosts are somebody's machines, so a node is never the host itself. It is a
// set of namespaces there, as on the local runtime, and the nodes are joined by a
// VXLAN network of the run's own. Faults act inside those namespaces: they cannot
// touch the host's firewall, clock, machine ID or SSH connection, and when that
// connection ends the kernel removes them. Only the uploaded programs stay.
package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
)

// Name is the word after --runtime.
const Name = "ssh"

// maxSlots is as many as the run's addresses are laid out for.
const maxSlots = 64

var hostname = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$`)

type runtime struct {
	hosts        []*host
	port         uint16
	sudoPassword string
	files        files
}

// New returns the runtime for some hosts. It reads the SSH configuration and
// connects to nothing, so every error is one of the input. The program must call
// cluster.Main when it starts.
func New(config Config) (cluster.Hosted, error) {
	if len(config.Hosts) == 0 {
		return nil, errors.New("the ssh runtime needs hosts: give --host for each, or --hosts FILE")
	}
	settings, err := loadSettings(config.SSHConfig)
	if err != nil {
		return nil, err
	}
	r := &runtime{port: defaultPort, sudoPassword: config.SudoPassword}
	if config.Port != 0 {
		r.port = uint16(config.Port)
		if int(r.port) != config.Port {
			return nil, config.source.ErrorAt("port", fmt.Errorf("%d is not a port", config.Port))
		}
	}
	for i, entry := range config.Hosts {
		h, err := newHost(entry, config.Dir, settings)
		if err == nil && slices.ContainsFunc(r.hosts, func(other *host) bool { return other.target.route() == h.target.route() }) {
			err = fmt.Errorf("%s is listed twice, and each node needs a host of its own", entry.Name)
		}
		if err != nil {
			return nil, config.source.ErrorAt(fmt.Sprintf("hosts.%d", i), err)
		}
		r.hosts = append(r.hosts, h)
	}
	return r, nil
}

// Name implements cluster.Runtime.
func (*runtime) Name() string { return Name }

// Hosts implements cluster.Hosted.
func (r *runtime) Hosts() []string {
	names := make([]string, len(r.hosts))
	for i, h := range r.hosts {
		names[i] = h.name
	}
	return names
}

// Check implements cluster.Hosted.
func (r *runtime) Check(spec cluster.Spec) error {
	switch slots := len(spec.Nodes); {
	case spec.Image != "":
		return errors.New("the ssh runtime cannot run an image: use --runtime docker, or --binary")
	case spec.Keep:
		return errors.New("the ssh runtime cannot --keep a cluster: it leaves nothing running on a host")
	case slots < 1 || slots > maxSlots:
		return fmt.Errorf("the ssh runtime holds 1 to %d nodes, not %d", maxSlots, slots)
	case slots > len(r.hosts):
		return fmt.Errorf("the run needs %d hosts, one for each node and for each that a step adds, and has %d: %s",
			slots, len(r.hosts), strings.Join(r.Hosts(), ", "))
	}
	for i, name := range spec.Nodes {
		if !hostname.MatchString(name) || slices.Contains(spec.Nodes[:i], name) {
			return fmt.Errorf("the node name %q is not a hostname, or is used twice", name)
		}
	}
	for _, program := range spec.Programs {
		if name := program.Name; name != path.Base(name) || name == "." || name == ".." || name == "/" {
			return fmt.Errorf("the program name %q is not a file name", name)
		}
	}
	return nil
}

// Available logs in to every host, and changes nothing there.
func (r *runtime) Available(ctx context.Context) error {
	logins, err := r.logIn(ctx, r.hosts)
	for _, l := range logins {
		discard(l)
	}
	return err
}

// Clean has nothing to do, since no run outlives its connections.
func (*runtime) Clean(context.Context) ([]string, error) { return nil, nil }

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
