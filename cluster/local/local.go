// Package local runs nodes in Linux namespaces on this machine. It needs no
// Docker, no root and no other program.
//
// A node sees the host's files, so servers find their libraries. It has its own
// /etc/machine-id, /run, hostname and processes, and a directory in memory. Every
// run has a network of its own, which is joined to nothing.
package local

import (
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
)

// Every run has the same addresses, since no two can meet. These are their last bytes.
const (
	clientHost = 1
	firstSlot  = 11
	maxSlots   = 64
	firstSpare = 100
	lastSpare  = 254
)

var hostname = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$`)

type runtime struct{}

// New returns the local runtime. The program must call cluster.Main when it starts.
func New() cluster.Runtime { return runtime{} }

func (runtime) Name() string { return "local" }

func address(host int) netip.Addr { return netip.AddrFrom4([4]byte{10, 77, 0, byte(host)}) }

func addresses() cluster.Addresses {
	a := cluster.Addresses{Subnet: netip.PrefixFrom(address(0), 24), Client: address(clientHost)}
	for host := firstSpare; host <= lastSpare; host++ {
		a.Spare = append(a.Spare, address(host))
	}
	return a
}

// layOut checks a spec and gives its nodes their addresses.
func layOut(spec cluster.Spec) (sandbox.Layout, error) {
	a := addresses()
	layout := sandbox.Layout{Client: netip.PrefixFrom(a.Client, a.Subnet.Bits()), Keep: spec.Keep, DataSize: spec.DataSize}
	if spec.Image != "" || len(spec.Containers) > 0 {
		return layout, errors.New("the local runtime cannot run an image: use --runtime docker, or --binary")
	}
	if len(spec.Nodes) == 0 || len(spec.Nodes) > maxSlots {
		return layout, fmt.Errorf("the local runtime holds 1 to %d nodes, not %d", maxSlots, len(spec.Nodes))
	}
	for i, name := range spec.Nodes {
		if !hostname.MatchString(name) {
			return layout, fmt.Errorf("the node name %q is not a hostname", name)
		}
		if slices.Contains(spec.Nodes[:i], name) {
			return layout, fmt.Errorf("two nodes are named %s", name)
		}
		layout.Nodes = append(layout.Nodes, sandbox.Node{Name: name, Addr: address(firstSlot + i)})
	}
	for _, program := range spec.Programs {
		if program.Name != filepath.Base(program.Name) || !filepath.IsLocal(program.Name) {
			return layout, fmt.Errorf("the program name %q is not a file name", program.Name)
		}
		path, err := locate(program.Path)
		if err != nil {
			return layout, fmt.Errorf("program %s: %w", program.Name, err)
		}
		layout.Programs = append(layout.Programs, sandbox.Program{Name: program.Name, Path: path})
	}
	return layout, nil
}

// locate returns the real path of an executable.
func locate(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}
