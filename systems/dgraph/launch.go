package dgraph

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

const (
	// replicas is odd, as a zero demands, and no smaller than any run, so that
	// every server joins the first group.
	replicas = "63"
	// memoryMB is the least that the versions which ask for it accept.
	memoryMB = "1024"
	// zeroPrefix marks a setting as a flag of the zeros.
	zeroPrefix = zero + "."
)

// release is a version of Dgraph, which decides its flags and its endpoints.
type release string

func (r release) since(version string) bool { return servers.AtLeast(string(r), version) }

func (a *adapter) Launch(l systems.Launch) (systems.Setup, error) {
	r := release(l.Self.Version)
	if r.since("v20.03.0") && !r.since("v20.03.1") {
		return systems.Setup{}, errors.New("the crash reports of Dgraph v20.03.0 cannot be turned off: use another version")
	}
	zeros := slices.DeleteFunc(slices.Clone(l.Members), func(m history.Identity) bool { return m.Kind != zero })
	if len(zeros) == 0 {
		return systems.Setup{}, errors.New("the cluster has no zero: give it one, as in nodes: {server: 3, zero: 1}")
	}
	args := r.serverArgs(l, zeros[0])
	if l.Self.Kind == zero {
		args = r.zeroArgs(l, zeros[0])
	}
	args = slices.Concat(args, []string{r.idFlag(l.Self.ID)}, r.noTelemetry(l.Self.Kind))
	for _, flag := range a.flags {
		if name, forZero := strings.CutPrefix(flag.Key, zeroPrefix); forZero == (l.Self.Kind == zero) {
			args = append(args, "--"+strings.TrimLeft(name, "-")+"="+flag.Value)
		}
	}
	return systems.Setup{Processes: []cluster.Process{{Name: "dgraph", Path: l.Program("dgraph"), Args: args}}}, nil
}

func (release) zeroArgs(l systems.Launch, first history.Identity) []string {
	args := []string{
		"zero",
		fmt.Sprintf("--my=%s:%d", l.Self.Addr, zeroPeerPort),
		"--replicas=" + replicas,
		"--wal=" + path.Join(l.DataDir, "zw"),
	}
	if first.Node != l.Self.Node {
		args = append(args, fmt.Sprintf("--peer=%s:%d", first.Addr, zeroPeerPort))
	}
	return args
}

func (r release) serverArgs(l systems.Launch, first history.Identity) []string {
	command := "server"
	if r.since("v1.0.10") {
		command = "alpha"
	}
	args := []string{
		command,
		fmt.Sprintf("--my=%s:%d", l.Self.Addr, serverPeerPort),
		fmt.Sprintf("--zero=%s:%d", first.Addr, zeroPeerPort),
		"--postings=" + path.Join(l.DataDir, "p"),
		"--wal=" + path.Join(l.DataDir, "w"),
	}
	switch {
	case r.since("v21.03.0"):
		return append(args, "--tmp="+path.Join(l.DataDir, "t"))
	case r.since("v20.11.0"):
		return args
	case r.since("v1.0.5"):
		return append(args, "--lru_mb="+memoryMB)
	}
	return append(args, "--memory_mb="+memoryMB)
}

func (r release) idFlag(id string) string {
	if r.since("v21.03.0") {
		return "--raft=idx=" + id
	}
	return "--idx=" + id
}

// noTelemetry turns off usage reports and crash reports, which are on by default
// in every version that has them.
func (r release) noTelemetry(kind string) []string {
	switch {
	case r.since("v21.03.0"):
		return []string{"--telemetry=reports=false; sentry=false"}
	case r.since("v20.03.1"):
		return []string{"--telemetry=false", "--enable_sentry=false"}
	case r.since("v1.0.8") && kind == zero:
		return []string{"--telemetry=false"}
	}
	return nil
}
