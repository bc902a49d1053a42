//go:build linux

package ssh_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sunder-harness/sunder/cluster/ssh"
)

func logIn(t *testing.T, names ...string) error {
	t.Helper()
	return runtimeOf(t, configOf(names...)).Available(t.Context())
}

func TestHostKeys(t *testing.T) {
	l := needLab(t)
	addr := l.hosts[0].addr
	l.configure(t, "StrictHostKeyChecking no")

	writeDotSSH(t, "known_hosts", "")
	err := logIn(t, "h1")
	wantError(t, err, "h1: ", "is unknown", "SHA256:")
	if err == nil {
		return
	}
	_, mend, _ := strings.Cut(err.Error(), "known_hosts: ")
	writeDotSSH(t, "known_hosts", mend+"\n")
	must(t, logIn(t, "h1"))

	writeDotSSH(t, "known_hosts", knownhosts.Line([]string{knownhosts.HashHostname(addr)}, l.hostKey)+"\n")
	must(t, logIn(t, "h1"))

	stranger, err := gossh.NewPublicKey(l.key.Public().(ed25519.PublicKey))
	must(t, err)
	writeDotSSH(t, "known_hosts", knownhosts.Line([]string{addr}, stranger)+"\n")
	wantError(t, logIn(t, "h1"), "has changed", "known_hosts:1", "-R '"+addr+"'")
}

func TestAKeyWithAPassphraseNeedsTheAgent(t *testing.T) {
	l := needLab(t)
	locked, err := gossh.MarshalPrivateKeyWithPassphrase(l.key, "", []byte("secret"))
	must(t, err)
	writeDotSSH(t, "id_ed25519", string(pem.EncodeToMemory(locked)))
	wantError(t, logIn(t, "h1"), "lets ann in with none", "has a passphrase")

	keyring := agent.NewKeyring()
	must(t, keyring.Add(agent.AddedKey{PrivateKey: l.key}))
	listener, err := net.Listen("unix", filepath.Join(labDir, "agent"))
	must(t, err)
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
			_ = conn.Close()
		}
	}()
	t.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
	l.configure(t, "IdentitiesOnly yes")
	must(t, logIn(t, "h1"))

	writeDotSSH(t, "id_ed25519", "")
	wantError(t, logIn(t, "h1"), "none of 0 keys")
	l.configure(t, "")
	must(t, logIn(t, "h1"))
}

func TestJumpHosts(t *testing.T) {
	l := needLab(t)
	// Only h3 may reach h1's server.
	l.hosts[0].run(t, "nft add table ip gate; nft 'add chain ip gate input { type filter hook input priority 0; }'; "+
		"nft add rule ip gate input ip saddr != "+l.hosts[2].addr+" tcp dport 22 reject with tcp reset")
	defer l.hosts[0].run(t, "nft delete table ip gate")
	wantError(t, logIn(t, "h1"), "refused")
	l.configure(t, "Host h1\n  ProxyJump h2")
	wantError(t, logIn(t, "h1"), "the jump host h2 cannot reach")
	l.configure(t, "Host h1\n  ProxyJump h2,root@h3:22")
	must(t, logIn(t, "h1"))

	l.configure(t, "Host h1\n  ProxyCommand sh -c 'echo no way to %h >&2'")
	wantError(t, logIn(t, "h1"), "no way to "+l.hosts[0].addr)
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("needs ssh as a ProxyCommand")
	}
	l.configure(t, "Host h1\n  ProxyCommand ssh -F none -o BatchMode=yes -o UserKnownHostsFile=%d/.ssh/known_hosts -o UpdateHostKeys=no"+
		" -i %d/.ssh/id_ed25519 -W %h:%p %r@"+l.hosts[2].addr)
	must(t, logIn(t, "h1"))
}

func TestBadInputIsRefused(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	writeDotSSH(t, "config", "Host loop\n  ProxyJump round\nHost round\n  ProxyJump loop\nHost alias\n  HostName a\n")
	for text, want := range map[string]string{
		"hosts: []":                      "no host is listed",
		"hots: [a]":                      `"hosts"`,
		"hosts:\n- a\n- alias":           "hosts.yaml:3: alias is listed twice",
		"hosts: ['a b']":                 "is not a host",
		"hosts: [-oProxyCommand]":        "is not a host",
		"hosts: ['a:0']":                 "is not a port",
		"hosts: [loop]":                  "in a circle",
		"hosts: [a]\nport: 70000":        "hosts.yaml:2: 70000 is not a port",
		"hosts: [a]\nssh-config: absent": "absent: no such file",
		"hosts:\n- a\n- {host: b, address: 127.0.0.1}": "hosts.yaml:3: \"127.0.0.1\" is not an IPv4 address that",
	} {
		file := filepath.Join(t.TempDir(), "hosts.yaml")
		must(t, os.WriteFile(file, []byte(text), 0o600))
		config, err := ssh.ReadConfig(file)
		if err == nil {
			_, err = ssh.New(config)
		}
		wantError(t, err, want)
	}
}
