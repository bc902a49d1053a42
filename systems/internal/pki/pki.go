// Package pki is the certificate authority of one run. Its own key never leaves memory.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/systems"
)

// The files that Files makes.
const (
	CAFile   = "ca.pem"
	CertFile = "cert.pem"
	KeyFile  = "key.pem"
	// clientFile lets a person into a cluster that is kept.
	clientFile = "client.pem"
)

// Authority makes its keys at first use, since most adapters only help to plan.
type Authority struct {
	keys func() (*keys, error)
}

type keys struct {
	root      *x509.Certificate
	signer    crypto.Signer
	node      crypto.Signer
	nodePEM   []byte
	client    *tls.Config
	clientPEM []byte
}

// New returns an authority whose client is called user. The nodes' keys suit
// the cipher suites, which are those that the servers are limited to, if any.
func New(user, suites string) *Authority {
	needsRSA := strings.Contains(suites, "_RSA_") && !strings.Contains(suites, "_ECDSA_")
	return &Authority{sync.OnceValues(func() (*keys, error) {
		k, err := generate(user, needsRSA)
		if err != nil {
			return nil, fmt.Errorf("make the run's certificates: %w", err)
		}
		return k, nil
	})}
}

func generate(user string, needsRSA bool) (*keys, error) {
	newKey := func() (crypto.Signer, error) {
		if needsRSA {
			return rsa.GenerateKey(rand.Reader, 2048)
		}
		return ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	signer, err1 := newKey()
	node, err2 := newKey()
	client, err3 := newKey()
	if err := errors.Join(err1, err2, err3); err != nil {
		return nil, err
	}
	k := &keys{root: template("sunder run authority"), signer: signer, node: node}
	k.root.IsCA, k.root.KeyUsage = true, x509.KeyUsageCertSign
	der, err := k.sign(k.root, signer)
	if err != nil {
		return nil, err
	}
	k.root, err = x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	der, err = k.sign(template(user), client)
	if err != nil {
		return nil, err
	}
	k.client = &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: client}}}
	k.client.RootCAs.AddCert(k.root)
	nodeKey, err1 := x509.MarshalPKCS8PrivateKey(node)
	clientKey, err2 := x509.MarshalPKCS8PrivateKey(client)
	k.nodePEM, k.clientPEM = encode("PRIVATE KEY", nodeKey), append(encode("CERTIFICATE", der), encode("PRIVATE KEY", clientKey)...)
	return k, errors.Join(err1, err2)
}

// template is valid for so long that no clock fault can expire it.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Now().AddDate(200, 0, 0),
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
}

func (k *keys) sign(cert *x509.Certificate, holder crypto.Signer) ([]byte, error) {
	return x509.CreateCertificate(rand.Reader, cert, k.root, holder.Public(), k.signer)
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// Files issues a certificate for a node's addresses and host names. It is called
// at each start, so the certificate follows a node that moves.
func (a *Authority) Files(dir, name string, hosts ...string) ([]systems.File, error) {
	k, err := a.keys()
	if err != nil {
		return nil, err
	}
	cert := template(name)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			cert.IPAddresses = append(cert.IPAddresses, ip)
		} else {
			cert.DNSNames = append(cert.DNSNames, host)
		}
	}
	der, err := k.sign(cert, k.node)
	return []systems.File{
		{Path: path.Join(dir, CAFile), Data: encode("CERTIFICATE", k.root.Raw)},
		{Path: path.Join(dir, CertFile), Data: encode("CERTIFICATE", der)},
		{Path: path.Join(dir, KeyFile), Data: k.nodePEM},
		{Path: path.Join(dir, clientFile), Data: k.clientPEM},
	}, err
}

// Client returns the settings with which sunder connects to the node at addr.
func (a *Authority) Client(addr string) (*tls.Config, error) {
	k, err := a.keys()
	if err != nil {
		return nil, err
	}
	config := k.client.Clone()
	config.ServerName = addr
	return config, nil
}

// ClientAs is Client for another user, who gets a certificate for the same key.
func (a *Authority) ClientAs(user, addr string) (*tls.Config, error) {
	config, err := a.Client(addr)
	if err != nil {
		return nil, err
	}
	k, _ := a.keys() // Client has made them
	key := config.Certificates[0].PrivateKey.(crypto.Signer)
	der, err := k.sign(template(user), key)
	config.Certificates = []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}
	return config, err
}

// HTTP returns a client for a port of the node. A nil authority gives a plain one.
func (a *Authority) HTTP(e systems.Endpoint, port uint16) *systems.HTTP {
	if a == nil {
		return e.HTTP(port)
	}
	return e.HTTPS(port, func() (*tls.Config, error) { return a.Client(e.Node.Addr) })
}
