package consul

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

// What becomes of the user's keys, in the spellings of every version.
var (
	// placement says who and where an agent is, or would keep sunder from watching it.
	placement = []string{
		"node_name", "node_id", "server", "bootstrap", "bootstrap_expect", "data_dir", "pid_file",
		"bind_addr", "client_addr", "addresses", "advertise_addr*", "tagged_addresses", "serf_lan*", "serf_wan*", "unix_sockets",
		"ports.http", "ports.https", "ports.server", "ports.serf_lan", "ports.serf_wan",
		"retry_interval", "retry_max", "disable_update_check", "enable_debug",
		"http_config.block_endpoints", "http_config.allow_write_http_from",
	}
	outward = []string{
		// Other agents and datacenters, cloud auto-join among them.
		"retry_join*", "start_join*", "primary_gateways", "primary_datacenter", "acl_datacenter",
		"acl.enable_token_replication", "enable_acl_replication", "connect.enable_mesh_gateway_wan_federation",
		// Other services.
		"cloud", "recursors", "telemetry.circonus_*", "telemetry.dogstatsd_addr", "telemetry.statsd_address", "telemetry.statsite_address",
		"ui_config.metrics_proxy", "ui_config.metrics_provider*", "snapshot_agent",
		// Programs and files of the user's hosts.
		"watches", "check", "checks", "service", "services", "enable_script_checks", "enable_local_script_checks",
		"log_file", "log_rotate_*", "enable_syslog", "syslog_facility", "audit", "ui_dir", "ui_config.dir",
	}
	// needsSecure are files and tokens that no node has.
	needsSecure = []string{
		"c*_file", "ca_path", "key_file", "verify_*", "tls.*.*_file", "tls.*.ca_path", "tls.*.verify_*", "tls.*.use_auto_cert",
		"acl.enabled", "acl_datacenter", "auto_encrypt.*", "auto_config.enabled", "auto_config.authorization.enabled",
	}
	// credentials are replaced by the run's, so that none of the user's reaches a node's disk.
	credentials = []string{
		"encrypt", "server_name", "auto_encrypt", "auto_config", "acl.tokens.*", "acl_*token",
		"connect.ca_config.private_key", "connect.ca_config.privatekey", "connect.ca_config.root_cert", "connect.ca_config.rootcert",
	}
)

func configure(c systems.Config) (systems.Adapter, error) {
	files, err := readFiles(c.Path)
	if err != nil {
		return nil, err
	}
	set, extra := settings.Tree{}, c.Extra
	if slices.Contains(c.Stated, cleanUp) {
		extra = append(slices.Clone(extra), systems.KeyValue{Key: cleanUp, Value: c.Own[cleanUp]})
	}
	var keys []string
	for _, s := range extra {
		if err := set.Set(s.Key, settings.Value(s.Value)); err != nil {
			return nil, err
		}
		keys = append(keys, s.Key)
	}
	user := settings.NewLayers(files, set, keys)
	a := &adapter{Naming: settings.NamingOf(c), read: c.Own["read"], user: user, datacenter: strings.ToLower(user.Text("datacenter")), cleanUp: true}
	if a.datacenter == "" {
		a.datacenter = defaultDatacenter
	}
	if on, err := strconv.ParseBool(user.Text(cleanUp)); err == nil {
		a.cleanUp = on
	}
	// Autopilot would then keep the vote of every lost server, and plans that count on its clean-up would cost the quorum.
	if least := int(user.Number("autopilot.min_quorum", 0)); a.cleanUp && least > c.Voters {
		return nil, fmt.Errorf("autopilot.min_quorum is %d, and the run has %d servers: give --nodes %[1]d, or --set autopilot.min_quorum=%[2]d", least, c.Voters)
	}
	secure := user.Secure(c.Secure, needsSecure...)
	if secure {
		a.secure()
		// From 1.14 a certificate beside a lone ports.grpc is refused. That is the user's to hear only if the certificate was theirs.
		if user.Using("cert_file", "tls.defaults.cert_file", "tls.grpc.cert_file", "ports.grpc_tls") == "" {
			user.Override("ports.grpc")
		}
	}
	if secure || user.Using("encrypt") != "" {
		a.gossipKey = newGossipKey()
	}
	if provider := user.Text("connect.ca_provider"); provider != "" && provider != "consul" {
		user.TurnOff("connect.ca_provider", "connect.ca_config")
	}
	user.TurnOff(outward...)
	user.Override(slices.Concat(placement, credentials)...)
	if secure {
		user.Override(append([]string{"encrypt_verify_*"}, needsSecure...)...)
	}
	a.timers = timersOf(user)
	return a, nil
}

// CheckSetting implements systems.Adjustable. What the whole cluster must agree on is refused too.
func (a *adapter) CheckSetting(s systems.KeyValue) error {
	shared := []string{"datacenter", cleanUp, "read", settings.Peers.Key}
	return settings.CheckForOneStart(s.Key, s.Value, slices.Concat(placement, outward, needsSecure, credentials, shared)...)
}

func (a *adapter) Tailoring() systems.Tailoring {
	t := a.user.Tailoring()
	t.Secure, t.Pace = a.authority != nil, a.timers.pace(System().Pace)
	for _, own := range []string{a.gossipKey, a.management, a.recovery} {
		if own != "" {
			t.Secrets = append(t.Secrets, own)
		}
	}
	if t.Secure {
		t.Secrets = append(t.Secrets, a.tokenOf(clientUser).SecretID)
	}
	if a.gossipKey != "" && !t.Secure && len(t.Files) > 0 {
		// Any value asks for a key of the run's own.
		t.Files = append(t.Files, systems.File{Path: "gossip.json", Data: settings.Tree{"encrypt": secret.Mark}.JSON()})
	}
	return t
}
