package consul

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"path"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
)

// security uses the oldest spelling of each key. Every version still reads it,
// so it suits a cluster of mixed versions, and an image whose version is not known.
type security struct {
	CA             string `json:"ca_file"`
	Cert           string `json:"cert_file"`
	Key            string `json:"key_file"`
	VerifyIncoming bool   `json:"verify_incoming"`
	VerifyOutgoing bool   `json:"verify_outgoing"`
	VerifyHostname bool   `json:"verify_server_hostname"`
	Ports          struct {
		HTTP  int `json:"http"`
		HTTPS int `json:"https"`
	} `json:"ports"`
	ACL struct {
		Enabled bool   `json:"enabled"`
		Policy  string `json:"default_policy"`
		Tokens  struct {
			Management string `json:"master,omitempty"`
			Agent      string `json:"agent"`
			Recovery   string `json:"agent_master"`
		} `json:"tokens"`
	} `json:"acl"`
}

func (a *adapter) secure() {
	a.authority = pki.New("sunder", a.user.Text("tls_cipher_suites", "tls.*.tls_cipher_suites"))
	a.management, a.recovery = newToken(), newToken()
}

func newToken() string {
	var random [16]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return uuid(random)
}

func newGossipKey() string {
	var random [32]byte
	_, _ = rand.Read(random[:]) // documented never to fail
	return base64.StdEncoding.EncodeToString(random[:])
}

// securityOf returns nil in a run that is not secure.
func (a *adapter) securityOf(l systems.Launch) (*security, []systems.File, error) {
	if a.authority == nil {
		return nil, nil, nil
	}
	s := &security{
		CA: path.Join(l.ConfigDir, pki.CAFile), Cert: path.Join(l.ConfigDir, pki.CertFile), Key: path.Join(l.ConfigDir, pki.KeyFile),
		VerifyIncoming: true, VerifyOutgoing: true, VerifyHostname: true,
	}
	s.Ports.HTTP, s.Ports.HTTPS = -1, httpsPort
	s.ACL.Enabled, s.ACL.Policy = true, cmp.Or(a.user.Text("acl_default_policy", "acl.default_policy"), "deny")
	s.ACL.Tokens.Agent, s.ACL.Tokens.Recovery = a.management, a.recovery
	if l.Self.Kind == server {
		s.ACL.Tokens.Management = a.management
	}
	// Agents know a server by this name, and so a client cannot pass for one.
	role := l.Self.Kind + "." + a.datacenter + "." + strings.TrimSuffix(cmp.Or(a.user.Text("domain"), "consul"), ".")
	files, err := a.authority.Files(l.ConfigDir, role, role, l.Self.Addr)
	return s, files, err
}

// Admit adds the clients' user. The first leader has made the management token, which its configuration names.
func (c *conn) Admit(ctx context.Context) error {
	if err := c.putACL(ctx, "policy", aclPolicy{basePolicy, baseRules}, "already exists"); err != nil {
		return err
	}
	return c.addUser(ctx, clientUser, clientRules)
}
