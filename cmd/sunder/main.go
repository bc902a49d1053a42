// Command sunder breaks real clusters and checks what clients and nodes saw.
package main

import (
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/cmd/cli"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/scenarios"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/dgraph"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/fleet"
	"github.com/sunder-harness/sunder/systems/scylla"
)

func main() {
	cluster.Main()
	program().Main()
}

func program() cli.Program {
	return cli.Program{
		Systems:   []systems.System{etcd.System(), consul.System(), fleet.System(), scylla.System(), dgraph.System()},
		Runtimes:  []cluster.Runtime{docker.New(), local.New()},
		Scenarios: scenarios.Files(),
	}
}
