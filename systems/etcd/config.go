package etcd

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

// What becomes of the user's keys. Those of a file and those of flags differ a little, and both are here.
var (
	// placement says who and where a member is, or would keep sunder from watching it.
	placement = []string{
		"name", "data-dir", "wal-dir", "listen-*", "*advertise-*-urls", "initial-cluster", "initial-cluster-state",
		"force-new-cluster", "host-whitelist", "logger", "enable-pprof", "config-file",
	}
	outward = []string{"discovery*", "proxy*", "*distributed-tracing*", "log-output*", "enable-log-rotation", "log-rotation-config-json"}
	// credentials name files that no node has, and names that no certificate of a run has.
	credentials = []string{
		"*-transport-security.*", "*cert-file", "*key-file", "*ca-file", "*crl-file", "*client-cert-auth", "*auto-tls", "*cert-allowed-*",
	}
	// flagOnly have no key in a file.
	flagOnly = []string{"raft-read-timeout", "raft-write-timeout", "socket-reuse-port", "socket-reuse-address"}
)

func configure(c systems.Config) (systems.Adapter, error) {
	var (
		files []settings.File
		keys  []string
		set   = settings.Tree{}
	)
	if c.Path != "" {
		if info, err := os.Stat(c.Path); err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder, and etcd reads one file, in YAML or JSON", c.Path)
		}
		file, err := settings.Read(c.Path, parse)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	for _, s := range c.Extra {
		key := flagOf(s)
		keys, set[key] = append(keys, key), s.Value
	}
	user := settings.NewLayers(files, set, keys)
	a := &adapter{Naming: settings.NamingOf(c), serializable: c.Own["read"] == "serializable", user: user}
	signsTokens := strings.HasPrefix(user.Text("auth-token"), "jwt")
	if user.Secure(c.Secure, credentials...) {
		a.authority = pki.New(rootUser, user.Text("cipher-suites"))
	}
	if signsTokens {
		// Its keys are files too. sunder's clients are known by their certificate, and use no token.
		user.Override("auth-token")
	}
	user.TurnOff(outward...)
	user.Override(slices.Concat(placement, []string{"*-transport-security"}, credentials)...)
	for _, key := range keys {
		if err := a.checkFlag(key); err != nil {
			return nil, err
		}
	}
	a.election = time.Duration(user.Number("election-timeout", 1000) * float64(time.Millisecond))
	return a, nil
}

func flagOf(s systems.KeyValue) string { return strings.TrimLeft(s.Key, "-") }

func (a *adapter) checkFlag(flag string) error {
	if a.usesFile() && slices.Contains(flagOnly, flag) {
		return fmt.Errorf("etcd takes %s only as a flag, and with --config or --secure it ignores flags", flag)
	}
	return nil
}

// CheckSetting implements systems.Adjustable.
func (a *adapter) CheckSetting(s systems.KeyValue) error {
	if flagOf(s) == "force-new-cluster" {
		return errors.New(`to force a new cluster use the step "recover", which tells the checkers what may be lost`)
	}
	reserved := slices.Concat(placement, outward, credentials, []string{"auth-token", "read", settings.Peers.Key})
	return cmp.Or(a.checkFlag(flagOf(s)), settings.CheckForOneStart(flagOf(s), s.Value, reserved...))
}

// parse uses the library that etcd uses, which differs from others on words such as "off".
func parse(text []byte) (settings.Tree, error) {
	if err := yamlfile.OneDocument(string(text)); err != nil {
		return nil, err
	}
	data, err := yaml.YAMLToJSON(text)
	if err != nil {
		message, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "yaml: "), "map[")
		return nil, fmt.Errorf("not valid YAML: %w", settings.Unquoting(message))
	}
	tree, err := settings.FromJSON(data)
	if err != nil && strings.Contains(string(text), "ETCD_") {
		err = fmt.Errorf("%w: for ETCD_SNAPSHOT_COUNT=100 write \"snapshot-count: 100\", as in a file for etcd --config-file", err)
	}
	// etcd passes over keys that it does not know, so this would run on its defaults.
	if tree["apiVersion"] != nil {
		return nil, errors.New("this is a Kubernetes manifest: write etcd's flags as a file for etcd --config-file, or give each with --set")
	}
	return tree, err
}

// usesFile is true where a node is started with --config-file, and so ignores its flags.
func (a *adapter) usesFile() bool { return len(a.user.Files) > 0 || a.authority != nil }

// merged returns the user's file with flags laid over it.
func (a *adapter) merged(set settings.Tree) settings.Tree {
	tree := settings.Tree{}
	for _, f := range a.user.Files {
		tree = f.Tree.Clone()
	}
	for flag, value := range set {
		text := fmt.Sprint(value)
		switch duration, err := time.ParseDuration(text); {
		case flag == "cipher-suites":
			tree[flag] = strings.Split(text, ",")
		case flag == "experimental-snapshot-catchup-entries":
			tree["experimental-snapshot-catch-up-entries"] = settings.Value(text)
		case flag == "auto-compaction-retention" || flag == "initial-cluster-token":
			tree[flag] = text
		case err == nil:
			// A file has nanoseconds.
			tree[flag] = duration
		default:
			tree[flag] = settings.Value(text)
		}
	}
	// That is the default beside the flag, and a file has none.
	if set["auto-compaction-retention"] != nil && tree["auto-compaction-mode"] == nil {
		tree["auto-compaction-mode"] = "periodic"
	}
	return tree
}

// slowness is how much longer than by default an election takes, and at least 1.
func (a *adapter) slowness() float64 { return max(1, a.election.Seconds()) }

func (a *adapter) Tailoring() systems.Tailoring {
	t := a.user.Tailoring()
	t.Secure, t.Pace = a.authority != nil, System().Pace
	for _, d := range []*time.Duration{&t.Pace.TimeLimit, &t.Pace.ShortFault, &t.Pace.LongFault, &t.Pace.Request} {
		*d = settings.Stretch(*d, a.slowness())
	}
	return t
}
