//go:build linux

package agent

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
	"github.com/sunder-harness/sunder/internal/dns"
)

const (
	// resolverAddr leaves 127.0.0.1 to a server that answers DNS itself.
	resolverAddr = "127.0.0.53"
	resolvConf   = "/etc/resolv.conf"
	askTheAgent  = "nameserver " + resolverAddr + "\n"
)

// resolver answers the DNS queries of the node's processes.
type resolver struct {
	device *device

	mu     sync.Mutex
	socket net.PacketConn
	table  dns.Table
	faults []*dnsFault
}

type dnsFault struct {
	wire.DNSFault
	table dns.Table
	met   int64
}

func (r *resolver) setNames(table dns.Table) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.table = table
	if r.socket == nil {
		r.socket, err = net.ListenPacket("udp4", resolverAddr+":53")
		if err != nil {
			return fmt.Errorf("answer DNS queries: %w", err)
		}
		go dns.Serve(r.socket, r.answer)
	}
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	// As in a pod, a node knows its own name whatever happens to DNS.
	hosts := fmt.Sprintf("127.0.0.1 localhost\n::1 localhost\n%v %s\n", r.device.current(), hostname)
	return errors.Join(writeIfChanged("/etc/hosts", hosts), writeIfChanged(resolvConf, askTheAgent))
}

// writeIfChanged spares readers the moment in which a file is empty. Docker
// mounts these files one by one, so they cannot be replaced by a rename.
func writeIfChanged(path, content string) error {
	if holds(path, content) {
		return nil
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

func holds(path, content string) bool {
	found, err := os.ReadFile(path)
	return err == nil && string(found) == content
}

func (r *resolver) answer(query []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.faults) == 0 {
		return r.table.Answer(query)
	}
	for _, f := range r.faults {
		f.met++
	}
	latest := r.faults[len(r.faults)-1]
	if latest.Answer == wire.NoAnswer {
		return nil
	}
	return latest.table.Answer(query)
}

func (r *resolver) beginFault(f wire.DNSFault) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.socket == nil || !holds(resolvConf, askTheAgent) {
		return errors.New("the step did not take effect: " + resolvConf + " does not name the agent's resolver")
	}
	fault := &dnsFault{DNSFault: f}
	if f.Answer == wire.Stale {
		fault.table = r.table
	}
	r.faults = append(r.faults, fault)
	return nil
}

func (r *resolver) endFault(id int) (met int64, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.faults, func(f *dnsFault) bool { return f.ID == id }); i >= 0 {
		met = r.faults[i].met
		r.faults = slices.Delete(r.faults, i, i+1)
	}
	return met, nil
}
