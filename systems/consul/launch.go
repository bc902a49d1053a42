package consul

import (
	"cmp"
	"encoding/json"
	"path"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

type config struct {
	Name               string   `json:"node_name"`
	Datacenter         string   `json:"datacenter"`
	DataDir            string   `json:"data_dir"`
	Bind               string   `json:"bind_addr"`
	Client             string   `json:"client_addr"`
	Server             bool     `json:"server"`
	BootstrapExpect    int      `json:"bootstrap_expect,omitempty"`
	RetryJoin          []string `json:"retry_join,omitempty"`
	RetryInterval      string   `json:"retry_interval"`
	DisableUpdateCheck bool     `json:"disable_update_check"`
	Debug              bool     `json:"enable_debug"`
	GossipKey          string   `json:"encrypt,omitempty"`
	*security
}

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	security, files, err := a.securityOf(l)
	if err != nil {
		return systems.Setup{}, err
	}
	c := config{
		Name:       l.Self.Name,
		Datacenter: a.datacenter,
		DataDir:    l.DataDir,
		Bind:       l.Self.Addr,
		Client:     l.Self.Addr,
		Server:     l.Self.Kind == server,
		// Only the first join is hurried. Every other timer keeps its default.
		RetryInterval:      "1s",
		DisableUpdateCheck: true,
		Debug:              true,
		GossipKey:          a.gossipKey,
		security:           security,
	}
	if c.Server && l.Founder {
		c.BootstrapExpect = l.Founders
	}
	for _, m := range l.Members {
		if m.Kind == server && m.Addr != l.Self.Addr {
			c.RetryJoin = append(c.RetryJoin, a.Host(m))
		}
	}
	own, err := json.MarshalIndent(c, "", "  ")

	// Consul merges the files itself, and the later wins.
	process := cluster.Process{Name: "consul", Path: l.Program("consul"), Args: []string{"agent"}}
	layer := func(name string, data []byte) {
		file := systems.File{Path: path.Join(l.ConfigDir, name), Data: data}
		files, process.Args = append(files, file), append(process.Args, "-config-file="+file.Path)
	}
	for _, f := range a.user.Files {
		layer(f.Name, f.Tree.JSON())
	}
	layer("settings.json", a.user.Set.JSON())
	if len(l.Set) > 0 {
		once := settings.Tree{}
		for _, s := range l.Set {
			err = cmp.Or(err, once.Set(s.Key, settings.Value(s.Value)))
		}
		layer("this-start.json", once.JSON())
	}
	layer("consul.json", own)
	return systems.Setup{
		Files:     append(files, systems.File{Path: path.Join(l.DataDir, "node-id"), Data: []byte(l.Self.ID)}),
		Processes: []cluster.Process{process},
	}, err
}
