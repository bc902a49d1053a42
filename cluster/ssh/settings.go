package ssh

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// maxJumps ends a chain of jump hosts that goes round in a circle.
	maxJumps       = 8
	connectTimeout = time.Minute
)

// destination admits nothing that a ProxyCommand's shell would act on.
var destination = regexp.MustCompile(`^(?:ssh://)?(?:(\w[\w.@-]*)@)?(?:(\w[\w.-]*)|\[([0-9a-fA-F:.]+)\])(?::(\d+))?$`)

// settings are the user's SSH configuration.
type settings struct {
	source     source
	home, user string
}

// source is a way to read the configuration.
type source interface {
	lookUp(q query) (options, error)
}

// query is a destination as it was written. Its user and port may be empty.
type query struct {
	user, alias, port string
	// jumped means that the way to it is settled, whatever the configuration says.
	jumped bool
}

// options returns a destination's values for a keyword. If only one counts, it is the first.
type options func(keyword string) []string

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

func loadSettings(file string) (s settings, err error) {
	s.user = os.Getenv("USER")
	s.home, _ = os.UserHomeDir()
	accountHome := s.home
	if current, err := user.Current(); err == nil {
		s.home, s.user, accountHome = cmp.Or(s.home, current.HomeDir), current.Username, current.HomeDir
	}
	if file != "" {
		file = s.expandHome(file)
		if _, err := os.Stat(file); err != nil {
			return s, err
		}
	}
	program, err := exec.LookPath("ssh")
	if err != nil {
		s.source, err = parseFiles(file, s.home)
		return s, err
	}
	s.source = newOpenSSH(program, file, s.home, accountHome)
	return s, nil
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
	if err := checkPort(name, cmp.Or(parts[4], "22")); err != nil {
		return nil, err
	}
	all, err := s.source.lookUp(query{user: parts[1], alias: alias, port: parts[4], jumped: via != nil})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	get := func(keyword string) string { return cmp.Or(all(keyword)...) }
	t := &target{
		name: name, user: cmp.Or(parts[1], get("User"), s.user), port: cmp.Or(parts[4], get("Port"), "22"),
		hostName:       strings.ToLower(strings.ReplaceAll(cmp.Or(get("HostName"), alias), "%h", alias)),
		identitiesOnly: strings.EqualFold(get("IdentitiesOnly"), "yes"), timeout: connectTimeout, jump: via,
	}
	if err := checkPort(name, t.port); err != nil {
		return nil, err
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
	t.knownHosts = paths(fileList(
		cmp.Or(get("UserKnownHostsFile"), "~/.ssh/known_hosts ~/.ssh/known_hosts2") + " " +
			cmp.Or(get("GlobalKnownHostsFile"), "/etc/ssh/ssh_known_hosts"))...)
	t.certificates = paths(all("CertificateFile")...)
	t.identities = paths(all("IdentityFile")...)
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

func checkPort(name, port string) error {
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return fmt.Errorf("%s: %q is not a port", name, port)
	}
	return nil
}

// fileList splits the names of files. ssh -G does not quote a name with a space in it,
// so a word that follows an absolute name and is not absolute itself is taken to continue it.
func fileList(text string) (names []string) {
	absolute := func(name string) bool { return strings.ContainsAny(name[:1], "/~%") }
	for word := range strings.FieldsSeq(text) {
		if last := len(names) - 1; last >= 0 && absolute(names[last]) && !absolute(word) && word != "none" {
			names[last] += " " + word
		} else {
			names = append(names, word)
		}
	}
	return names
}
