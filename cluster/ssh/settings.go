package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"
)

const (
	systemConfig = "/etc/ssh/ssh_config"
	// maxJumps ends a chain of jump hosts that goes round in a circle.
	maxJumps       = 8
	connectTimeout = time.Minute
)

// destination admits nothing that a ProxyCommand's shell would act on.
var destination = regexp.MustCompile(`^(?:ssh://)?(?:(\w[\w.@-]*)@)?(?:(\w[\w.-]*)|\[([0-9a-fA-F:.]+)\])(?::(\d+))?$`)

// settings are OpenSSH's configuration files. The first to have a value gives it.
type settings struct {
	files      []*ssh_config.Config
	home, user string
}

// target is how to log in to one SSH server.
type target struct {
	name, user, hostName, port string
	// keyName is the server's name in known hosts, with a port.
	keyName        string
	knownHosts     []string
	identities     []string
	certificates   []string
	identitiesOnly bool
	agentSocket    string
	timeout        time.Duration
	// At most one of jump and proxyCommand is set.
	jump         *target
	proxyCommand string
}

func (t *target) address() string { return net.JoinHostPort(t.hostName, t.port) }

// route is the same for two targets that are known to be one server.
func (t *target) route() string {
	if t.jump != nil {
		return t.jump.route() + " " + t.address()
	}
	return t.proxyCommand + " " + t.address()
}

func loadSettings(file string) (settings, error) {
	s := settings{user: os.Getenv("USER")}
	s.home, _ = os.UserHomeDir()
	if current, err := user.Current(); err == nil {
		s.home, s.user = cmp.Or(s.home, current.HomeDir), current.Username
	}
	if file != "" {
		return s, s.read(s.expandHome(file))
	}
	if err := s.read(filepath.Join(s.home, ".ssh", "config")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w; --ssh-config names another file", err)
	}
	// Distributions put Match blocks here that the parser refuses, and that no user can mend.
	_ = s.read(systemConfig)
	return s, nil
}

func (s *settings) read(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	config, err := ssh_config.DecodeBytes(content)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	s.files = append(s.files, config)
	return nil
}

func (s settings) all(alias, key string) (values []string) {
	for _, file := range s.files {
		// The only error is for a kind of node that the parser never makes.
		found, _ := file.GetAll(alias, key)
		values = append(values, found...)
	}
	return values
}

func (s settings) expandHome(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(s.home, rest)
	}
	return name
}

// resolve looks a destination up. If via is not nil, it is the jump host,
// whatever the files say.
func (s settings) resolve(name string, via *target, depth int) (*target, error) {
	parts := destination.FindStringSubmatch(name)
	if parts == nil {
		return nil, fmt.Errorf("%q is not a host: write [USER@]HOST[:PORT]", name)
	}
	alias := parts[2] + parts[3]
	get := func(key string) string { return cmp.Or(s.all(alias, key)...) }
	t := &target{
		name: name, user: cmp.Or(parts[1], get("User"), s.user), port: cmp.Or(parts[4], get("Port"), "22"),
		hostName:       strings.ToLower(strings.ReplaceAll(cmp.Or(get("HostName"), alias), "%h", alias)),
		identitiesOnly: strings.EqualFold(get("IdentitiesOnly"), "yes"), timeout: connectTimeout, jump: via,
	}
	if port, err := strconv.ParseUint(t.port, 10, 16); err != nil || port == 0 {
		return nil, fmt.Errorf("%s: %q is not a port", name, t.port)
	}
	t.keyName = t.address()
	if get("HostKeyAlias") != "" {
		t.keyName = net.JoinHostPort(get("HostKeyAlias"), "22")
	}
	if seconds, _ := strconv.Atoi(get("ConnectTimeout")); seconds > 0 {
		t.timeout = time.Duration(seconds) * time.Second
	}

	tokens := strings.NewReplacer("%%", "%", "%h", t.hostName, "%n", alias, "%p", t.port, "%r", t.user, "%u", s.user, "%d", s.home)
	paths := func(names ...string) (expanded []string) {
		for _, name := range names {
			if name != "none" {
				expanded = append(expanded, s.expandHome(tokens.Replace(name)))
			}
		}
		return expanded
	}
	t.knownHosts = paths(strings.Fields(
		cmp.Or(get("UserKnownHostsFile"), "~/.ssh/known_hosts ~/.ssh/known_hosts2") + " " +
			cmp.Or(get("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts"))...)
	t.certificates = paths(s.all(alias, "CertificateFile")...)
	t.identities = paths(s.all(alias, "IdentityFile")...)
	if get("IdentityFile") == "" {
		t.identities = paths("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
	}
	if socket := get("IdentityAgent"); socket == "" || socket == "SSH_AUTH_SOCK" {
		t.agentSocket = os.Getenv("SSH_AUTH_SOCK")
	} else {
		t.agentSocket = cmp.Or(paths(os.ExpandEnv(socket))...)
	}

	switch jumps, command := get("ProxyJump"), get("ProxyCommand"); {
	case via != nil:
	case jumps != "" && jumps != "none":
		if depth == maxJumps {
			return nil, fmt.Errorf("the jump hosts of %s go round in a circle: give the first one ProxyJump none", name)
		}
		for hop := range strings.SplitSeq(tokens.Replace(jumps), ",") {
			var err error
			t.jump, err = s.resolve(strings.TrimSpace(hop), t.jump, depth+1)
			if err != nil {
				return nil, err
			}
		}
	case command != "none":
		t.proxyCommand = tokens.Replace(command)
	}
	return t, nil
}
