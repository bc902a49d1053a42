package etcd

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
	"github.com/sunder-harness/sunder/systems/internal/settings"
	"github.com/sunder-harness/sunder/systems/servers"
)

// transportSecurity is the same towards peers and clients.
type transportSecurity struct {
	Cert       string `json:"cert-file"`
	Key        string `json:"key-file"`
	CA         string `json:"trusted-ca-file"`
	ClientAuth bool   `json:"client-cert-auth"`
}

func (a *adapter) Launch(l systems.Launch) (setup systems.Setup, err error) {
	own, set := a.place(l), maps.Clone(a.user.Set)
	for _, s := range l.Set {
		set[flagOf(s)] = s.Value
	}
	if l.Forced {
		own["force-new-cluster"] = true
	}
	process := cluster.Process{Name: "etcd", Path: l.Program("etcd"), Args: flags(set)}
	// Before 3.5, etcd exits on arm64 without this. On amd64 it only warns of it.
	if !servers.AtLeast(l.Self.Version, "v3.5.0") {
		process.Env = []string{"ETCD_UNSUPPORTED_ARCH=arm64"}
	}
	if !a.usesFile() {
		process.Args = append(flags(own), process.Args...)
		return systems.Setup{Processes: []cluster.Process{process}}, nil
	}
	tree := a.merged(set)
	maps.Copy(tree, own)
	if a.authority != nil {
		setup.Files, err = a.authority.Files(l.ConfigDir, l.Self.Name, l.Self.Addr, a.Host(l.Self))
		if err != nil {
			return setup, err
		}
		tls := transportSecurity{path.Join(l.ConfigDir, pki.CertFile), path.Join(l.ConfigDir, pki.KeyFile), path.Join(l.ConfigDir, pki.CAFile), true}
		tree["client-transport-security"], tree["peer-transport-security"] = tls, tls
	}
	file := systems.File{Path: path.Join(l.ConfigDir, "etcd.json"), Data: tree.JSON()}
	// The flags stay beside the file because etcd checks them. An unknown key in a file it passes over.
	process.Args = append(process.Args, "--config-file="+file.Path)
	setup.Files, setup.Processes = append(setup.Files, file), []cluster.Process{process}
	return setup, nil
}

// place returns the settings that make a node a member of the run's cluster.
func (a *adapter) place(l systems.Launch) settings.Tree {
	// A node with no data takes the ID of the member whose peer URL it advertises.
	advertised := a.Host(l.Self)
	var peers []string
	for _, m := range l.Members {
		if m.Node == l.Self.Node || m.ID != "" && m.ID == l.Self.ID {
			advertised = a.Host(m)
			continue
		}
		peers = append(peers, m.Name+"="+a.url(a.Host(m), peerPort))
	}
	peers = append(peers, l.Self.Name+"="+a.url(advertised, peerPort))
	state := "existing"
	if l.Founder {
		state = "new"
	}
	return settings.Tree{
		"name":                        l.Self.Name,
		"data-dir":                    l.DataDir,
		"listen-client-urls":          a.url(l.Self.Addr, clientPort),
		"advertise-client-urls":       a.url(l.Self.Addr, clientPort),
		"listen-peer-urls":            a.url(l.Self.Addr, peerPort),
		"initial-advertise-peer-urls": a.url(advertised, peerPort),
		"initial-cluster":             strings.Join(peers, ","),
		"initial-cluster-state":       state,
		"logger":                      "zap",
		"enable-pprof":                true,
	}
}

func flags(tree settings.Tree) (args []string) {
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		args = append(args, fmt.Sprintf("--%s=%v", key, tree[key]))
	}
	return args
}

func (a *adapter) url(addr string, port int) string {
	if a.authority != nil {
		return fmt.Sprintf("https://%s:%d", addr, port)
	}
	return fmt.Sprintf("http://%s:%d", addr, port)
}
