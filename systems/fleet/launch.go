package fleet

import (
	"fmt"
	"path"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// busAddress is abstract, so it is private to the node's network namespace and
// a killed bus leaves no socket behind.
const busAddress = "unix:abstract=system-bus"

// busConfig is a bus with nothing on it. fleetd exits without one, and needs no
// more in order to register, lead and schedule.
const busConfig = `<busconfig>
  <listen>` + busAddress + `</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow send_destination="*"/>
    <allow receive_sender="*"/>
  </policy>
</busconfig>
`

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	busFile, fleetFile := path.Join(l.ConfigDir, "bus.conf"), path.Join(l.ConfigDir, "fleet.conf")
	env := []string{
		"DBUS_SYSTEM_BUS_ADDRESS=" + busAddress,
		"FLEET_ETCD_SERVERS=" + etcdURL(l.Self.Addr, clientPort),
		"FLEET_PUBLIC_IP=" + l.Self.Addr,
	}
	var options strings.Builder
	for _, option := range a.options {
		fmt.Fprintf(&options, "%s=%s\n", strings.ToLower(option.Key), option.Value)
	}
	return systems.Setup{
		MachineID: l.Self.ID,
		Files:     []systems.File{{Path: busFile, Data: []byte(busConfig)}, {Path: fleetFile, Data: []byte(options.String())}},
		Processes: []cluster.Process{
			{Name: "etcd", Path: l.Program("etcd"), Args: etcdArgs(l)},
			{Name: "dbus-daemon", Path: l.Program("dbus-daemon"), Args: []string{"--config-file=" + busFile, "--nofork", "--nosyslog", "--print-address"}},
			// fleetd has no flag for its API, and serves it only on an inherited socket.
			{Name: "fleetd", Path: l.Program("fleetd"), Args: []string{"--config=" + fleetFile}, Env: env, Listen: apiPort},
		},
		Ready: []systems.Ready{{Process: "dbus-daemon", Text: busAddress}},
	}, nil
}

func etcdArgs(l systems.Launch) []string {
	client, peer := etcdURL(l.Self.Addr, clientPort), etcdURL(l.Self.Addr, peerPort)
	args := []string{"--enable-v2", "--data-dir=" + l.DataDir, "--listen-client-urls=" + client}
	if l.Self.CloneOf != "" && !l.Founder {
		// Nobody has announced this node to etcd. CoreOS makes such a machine a
		// proxy, and so it is fleet, not etcd, that admits or refuses the clone.
		return append(args, "--proxy=on", initialCluster(l.Members))
	}
	members, state := l.Members, "existing"
	if l.Founder {
		members, state = l.First, "new"
	}
	others := []history.Identity{l.Self}
	for _, m := range members {
		if m.Node != l.Self.Node {
			others = append(others, m)
		}
	}
	return append(args,
		"--name="+l.Self.Name,
		"--advertise-client-urls="+client,
		"--listen-peer-urls="+peer,
		"--initial-advertise-peer-urls="+peer,
		initialCluster(others),
		"--initial-cluster-state="+state,
		// fleet forgets a lost machine by itself, and etcd would refuse every
		// newcomer until someone removed it there too.
		"--strict-reconfig-check=false",
	)
}

func initialCluster(members []history.Identity) string {
	peers := make([]string, len(members))
	for i, m := range members {
		peers[i] = m.Name + "=" + etcdURL(m.Addr, peerPort)
	}
	return "--initial-cluster=" + strings.Join(peers, ",")
}

func etcdURL(addr string, port int) string { return fmt.Sprintf("http://%s:%d", addr, port) }
