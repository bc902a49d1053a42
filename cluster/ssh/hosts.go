package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

const (
	// hostsFormat is the version of the hosts file that this package reads.
	hostsFormat = 1
	// defaultPort is not VXLAN's usual one, which a host's container network may hold.
	defaultPort = 7198
	defaultDir  = ".cache/sunder/ssh"
)

// Config says which hosts to use. It is also the form of a hosts file.
type Config struct {
	Hosts []Host `yaml:"hosts" short:"true"`
	// SSHConfig is read in place of ~/.ssh/config and the system's, as by ssh -F.
	SSHConfig string `yaml:"ssh-config"`
	// Dir is where uploads go on each host, from the user's home unless it is
	// absolute. The default is .cache/sunder/ssh.
	Dir string `yaml:"dir"`
	// Port is the UDP port on which the hosts carry the nodes' traffic. The default is 7198.
	Port int `yaml:"port"`
	// SudoPassword is given to a sudo that asks for one. No file can set it.
	SudoPassword string `yaml:"-"`

	source yamlfile.Source
}

// Host is a machine for one node.
type Host struct {
	// Name is [USER@]HOST[:PORT], where HOST may be an alias of the SSH configuration.
	Name string `yaml:"host" short:"true"`
	// Address is the IPv4 address at which the other hosts reach this one. The
	// default is the one on which its SSH server took the connection.
	Address string `yaml:"address"`
}

// ReadConfig reads a hosts file.
func ReadConfig(file string) (Config, error) {
	f, err := os.Open(file)
	if err != nil {
		return Config{}, err
	}
	defer discard(f)
	var saved struct {
		Format int `yaml:"format"`
		Config
	}
	source, err := yamlfile.Read(file, f, &saved, yamlfile.ReaderOf(readHosts))
	if err := cmp.Or(source.CheckFormat("hosts", saved.Format, hostsFormat), err); err != nil {
		return Config{}, err
	}
	config := saved.Config
	if len(config.Hosts) == 0 {
		return Config{}, source.ErrorAt("hosts", errors.New("no host is listed: write for example hosts: [db1, db2, db3]"))
	}
	if name := config.SSHConfig; name != "" && !filepath.IsAbs(name) && !strings.HasPrefix(name, "~/") {
		config.SSHConfig = filepath.Join(filepath.Dir(file), name)
	}
	// In a bare list, no key stands before an entry's position.
	for i := range config.Hosts {
		if line := source.Lines[strconv.Itoa(i)]; line > 0 {
			source.Lines["hosts."+strconv.Itoa(i)] = line
		}
	}
	config.source = source
	return config, nil
}

// readHosts takes names with commas between them too, as --host does.
func readHosts(node yamlfile.Node, hosts *[]Host) error {
	names, ok := node.Scalar()
	if !ok {
		type list []Host
		return node.Decode((*list)(hosts))
	}
	for name := range strings.SplitSeq(names, ",") {
		// YAML joins bare lines with spaces, and "10.0.0.1 db1" may be one host or two.
		name = strings.TrimSpace(name)
		if strings.ContainsAny(name, " \t\n") {
			return node.Place(errors.New(`a hosts file is YAML: put each host on a line of its own, after "- "`))
		}
		*hosts = append(*hosts, Host{Name: name})
	}
	return nil
}

// host is a Host, resolved.
type host struct {
	name   string
	target *target
	dir    string
	// outer is not valid unless it was given.
	outer netip.Addr
}

func newHost(entry Host, dir string, s settings) (*host, error) {
	h := &host{name: entry.Name, dir: strings.TrimPrefix(cmp.Or(dir, defaultDir), "~/")}
	var err error
	if entry.Address != "" {
		h.outer, err = netip.ParseAddr(entry.Address)
		if err != nil || !usable(h.outer) {
			return nil, fmt.Errorf("%q is not an IPv4 address that other hosts can reach", entry.Address)
		}
	}
	h.target, err = s.resolve(entry.Name, nil, 0)
	return h, err
}

func usable(addr netip.Addr) bool {
	return addr.Is4() && (addr.IsGlobalUnicast() || addr.IsLinkLocalUnicast())
}
