// Package etcd describes etcd 3.4 and later.
package etcd

import (
	"fmt"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	clientPort = 2379
	peerPort   = 2380
)

// System returns the description of etcd.
func System() systems.System {
	return systems.System{
		Name:     "etcd",
		Doc:      "etcd 3.4 and later, through its gRPC API",
		Version:  "v3.7.4",
		Programs: []systems.Program{{Name: "etcd", Package: "go.etcd.io/etcd/server/v3", VersionArgs: []string{"--version"}}},
		Kinds:    []string{"server"},
		Settings: []systems.Setting{
			{Key: "read", Doc: "how clients read", Choices: []string{"linearizable", "serializable"}},
		},
		PassThrough: "a flag of etcd, such as snapshot-count=100",
		Variations: []systems.KeyValue{
			{Key: "snapshot-count", Value: "100"},
			{Key: "pre-vote", Value: "false"},
		},
		Ports:    []uint16{peerPort},
		Learners: true,
		Tested:   []string{"v3.5.0", "v3.5.21", "v3.6.12", "v3.7.4"},
		Upgrade:  upgrade,
		Pace: systems.Pace{
			TimeLimit: 16 * time.Second,
			// An election takes one to two seconds, so some faults end before it.
			ShortFault: 1500 * time.Millisecond,
			LongFault:  4 * time.Second,
			Operation:  time.Second,
			Request:    3 * time.Second,
			Rate:       150,
		},
		Configure: func(c systems.Config) (systems.Adapter, error) {
			return &adapter{serializable: c.Own["read"] == "serializable", flags: c.Extra}, nil
		},
	}
}

type adapter struct {
	serializable bool
	flags        []systems.KeyValue
}

func (*adapter) Rules() history.Rules {
	return history.Rules{
		Deadline: 30 * time.Second,
		// Longer than the five seconds after which etcd gives up a silent peer connection.
		Window: 6 * time.Second,
		Poll:   500 * time.Millisecond,
		// The election time-out, less a few heartbeats.
		Patience:      700 * time.Millisecond,
		Layers:        []history.Layer{{Name: "raft"}},
		ServingAdmits: true,
	}
}

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	// A node with no data takes the ID of the member whose peer URL it advertises.
	advertised := l.Self.Addr
	var peers []string
	for _, m := range l.Members {
		if m.Node == l.Self.Node || m.ID != "" && m.ID == l.Self.ID {
			advertised = m.Addr
			continue
		}
		peers = append(peers, m.Name+"="+peerURL(m.Addr))
	}
	peers = append(peers, l.Self.Name+"="+peerURL(advertised))
	state := "existing"
	if l.Founder {
		state = "new"
	}
	clientURL := fmt.Sprintf("http://%s:%d", l.Self.Addr, clientPort)
	args := []string{
		"--name=" + l.Self.Name,
		"--data-dir=" + l.DataDir,
		"--listen-client-urls=" + clientURL,
		"--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL(l.Self.Addr),
		"--initial-advertise-peer-urls=" + peerURL(advertised),
		"--initial-cluster=" + strings.Join(peers, ","),
		"--initial-cluster-state=" + state,
		"--logger=zap",
	}
	for _, flag := range a.flags {
		args = append(args, "--"+strings.TrimLeft(flag.Key, "-")+"="+flag.Value)
	}
	return systems.Setup{Processes: []cluster.Process{{Name: "etcd", Path: l.Program("etcd"), Args: args}}}, nil
}

func peerURL(addr string) string { return fmt.Sprintf("http://%s:%d", addr, peerPort) }
