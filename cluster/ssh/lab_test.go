//go:build linux

package ssh_test

import (
	"bufio"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/ssh"
)

// labDir holds the keys, once the lab is made.
var labDir string

// lab is four machines, h1 to h4, that run OpenSSH's server on a bridge in the
// enclosure. On each, root can log in, ann can sudo, and bob can with a password.
type lab struct {
	hosts []testHost
	key   ed25519.PrivateKey
	// hostKey is the kind that a client does not ask for unless it knows it.
	hostKey gossh.PublicKey
}

type testHost struct {
	name, addr string
	pid        int
}

var theLab = sync.OnceValues(func() (*lab, error) {
	var err error
	if labDir, err = os.MkdirTemp("", "sunder-lab-"); err != nil {
		return nil, err
	}
	l := &lab{}
	_, l.key, _ = ed25519.GenerateKey(nil)
	_, hostKey, _ := ed25519.GenerateKey(nil)
	otherKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	l.hostKey, _ = gossh.NewPublicKey(hostKey.Public())
	err = errors.Join(
		writeKey("key", l.key), writeKey("host-ed25519", hostKey), writeKey("host-ecdsa", otherKey),
		sh("mount -t proc proc /proc; ip link set lo up; ip link add lab type bridge; ip address add 192.0.2.100/24 dev lab; ip link set lab up"))
	for i := 1; i <= 4 && err == nil; i++ {
		h := testHost{name: fmt.Sprintf("h%d", i), addr: fmt.Sprintf("192.0.2.%d", i)}
		h.pid, err = h.boot()
		l.hosts = append(l.hosts, h)
	}
	return l, err
})

func sh(script string) error {
	if said, err := exec.Command("sh", "-ec", script).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, said)
	}
	return nil
}

func writeKey(name string, key crypto.Signer) error {
	private, err := gossh.MarshalPrivateKey(key, "")
	if err != nil {
		return err
	}
	public, err := gossh.NewPublicKey(key.Public())
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(labDir, name), pem.EncodeToMemory(private), 0o600),
		os.WriteFile(filepath.Join(labDir, name+".pub"), gossh.MarshalAuthorizedKey(public), 0o644))
}

// boot returns when the host's server listens. The host ends with the enclosure.
func (h testHost) boot() (pid int, err error) {
	cmd := exec.Command("sh", "testdata/host.sh", labDir, h.name, h.addr)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS,
	}
	plugged, inputErr := cmd.StdinPipe()
	log, logErr := cmd.StderrPipe()
	if err := errors.Join(inputErr, logErr, cmd.Start()); err != nil {
		return 0, err
	}
	pid = cmd.Process.Pid
	if err := sh(fmt.Sprintf("ip link add %[1]s type veth peer name eth0 netns %[2]d; ip link set %[1]s master lab up", h.name, pid)); err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintln(plugged); err != nil {
		return 0, err
	}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		if strings.Contains(lines.Text(), "Server listening on 0.0.0.0") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return pid, nil
		}
	}
	return 0, fmt.Errorf("%s did not boot: %q", h.name, said)
}

// run runs a script as the host's root, but not among its processes.
func (h testHost) run(t *testing.T, script string) string {
	t.Helper()
	out, err := exec.Command("nsenter", "-t", strconv.Itoa(h.pid), "-n", "-m", "-u", "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s on %s: %v: %s", script, h.name, err, out)
	}
	return string(out)
}

// processes lists the owner and the command line of all but the SSH server's.
func (h testHost) processes() (found []string) {
	files, _ := filepath.Glob(fmt.Sprintf("/proc/%d/root/proc/[0-9]*/cmdline", h.pid))
	for _, file := range files {
		line, _ := os.ReadFile(file)
		if info, err := os.Stat(file); err == nil && len(line) > 0 && !strings.Contains(string(line), "sshd") {
			found = append(found, fmt.Sprintf("%d %s", info.Sys().(*syscall.Stat_t).Uid, strings.ReplaceAll(string(line), "\x00", " ")))
		}
	}
	return found
}

// settings is what no run may change, even for a moment.
func (h testHost) settings(t *testing.T) string {
	t.Helper()
	return h.run(t, "nft list ruleset; ip -4 -o address; ip route; ip -o link | cut -d: -f2; uname -n; cat /etc/machine-id; ls -R /run/etc")
}

// wantClean waits until the host has no process and no UDP socket of a run.
func (h testHost) wantClean(t *testing.T) {
	t.Helper()
	var sockets []byte
	if !soon(func() bool {
		sockets, _ = os.ReadFile(fmt.Sprintf("/proc/%d/net/udp", h.pid))
		return len(h.processes()) == 0 && strings.Count(string(sockets), "\n") == 1
	}) {
		t.Errorf("%s still has the processes %q and the sockets\n%s", h.name, h.processes(), sockets)
	}
}

// needLab also gives the test a home, whose SSH configuration leads to the hosts as ann.
func needLab(t *testing.T) *lab {
	t.Helper()
	if noHosts != nil {
		t.Skip(noHosts)
	}
	l, err := theLab()
	must(t, err)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	key, err := os.ReadFile(filepath.Join(labDir, "key"))
	must(t, err)
	writeDotSSH(t, "id_ed25519", string(key))
	l.configure(t, "")
	var addrs []string
	for _, h := range l.hosts {
		addrs = append(addrs, h.addr)
	}
	writeDotSSH(t, "known_hosts", knownhosts.Line(addrs, l.hostKey)+"\n")
	return l
}

// configure writes ~/.ssh/config, with some lines before the usual ones.
func (l *lab) configure(t *testing.T, first string) {
	t.Helper()
	config := first + "\n"
	for _, h := range l.hosts {
		config += fmt.Sprintf("Host %s\n  HostName %s\n  User ann\n", h.name, h.addr)
	}
	writeDotSSH(t, "config", config)
}

func writeDotSSH(t *testing.T, name, content string) {
	t.Helper()
	dir := filepath.Join(os.Getenv("HOME"), ".ssh")
	must(t, os.MkdirAll(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
}

func configOf(names ...string) (config ssh.Config) {
	for _, name := range names {
		config.Hosts = append(config.Hosts, ssh.Host{Name: name})
	}
	return config
}

func runtimeOf(t *testing.T, config ssh.Config) cluster.Hosted {
	t.Helper()
	runtime, err := ssh.New(config)
	must(t, err)
	return runtime
}
