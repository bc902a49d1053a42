package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// keyring is the keys to offer one server.
type keyring struct {
	signers []ssh.Signer
	// unusable says why others were left out, in case the server takes none.
	unusable []string
	agent    net.Conn
}

// openKeyring puts the keys that the settings name before the agent's others,
// since a server allows few attempts.
func openKeyring(t *target) *keyring {
	k := &keyring{}
	held, err := k.askAgent(t)
	if err != nil {
		k.unusable = append(k.unusable, "ssh-agent: "+err.Error())
	}
	for _, file := range t.identities {
		signer, err := loadKey(file, held)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				k.unusable = append(k.unusable, fmt.Sprintf("%s: %v", file, err))
			}
			continue
		}
		for _, name := range append([]string{file + "-cert.pub"}, t.certificates...) {
			if certificate, ok := readPublicKey(name).(*ssh.Certificate); ok {
				if certified, err := ssh.NewCertSigner(certificate, signer); err == nil {
					k.signers = append(k.signers, certified)
				}
			}
		}
		k.signers = append(k.signers, signer)
	}
	for _, signer := range held {
		if !t.identitiesOnly && signerOf(signer.PublicKey(), k.signers) == nil {
			k.signers = append(k.signers, signer)
		}
	}
	return k
}

func (k *keyring) askAgent(t *target) (held []ssh.Signer, err error) {
	if t.agentSocket == "" {
		return nil, nil
	}
	k.agent, err = net.Dial("unix", t.agentSocket)
	if err != nil {
		return nil, err
	}
	if err := k.agent.SetDeadline(time.Now().Add(t.timeout)); err != nil {
		return nil, err
	}
	return agent.NewClient(k.agent).Signers()
}

func (k *keyring) close() {
	if k.agent != nil {
		discard(k.agent)
	}
}

// loadKey reads a private key, or else finds it among those that the agent holds.
func loadKey(file string, held []ssh.Signer) (ssh.Signer, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKey(content)
	if err == nil {
		return signer, nil
	}
	publics := []ssh.PublicKey{readPublicKey(file + ".pub"), readPublicKey(file)}
	if locked := (*ssh.PassphraseMissingError)(nil); errors.As(err, &locked) {
		publics, err = append(publics, locked.PublicKey), errors.New("it has a passphrase, so give it to ssh-add first")
	}
	for _, public := range publics {
		if signer := signerOf(public, held); signer != nil {
			return signer, nil
		}
	}
	return nil, err
}

// readPublicKey returns nil unless the file holds one.
func readPublicKey(file string) ssh.PublicKey {
	content, _ := os.ReadFile(file)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return key
}

func signerOf(key ssh.PublicKey, signers []ssh.Signer) ssh.Signer {
	i := slices.IndexFunc(signers, func(s ssh.Signer) bool { return key != nil && bytes.Equal(s.PublicKey().Marshal(), key.Marshal()) })
	if i < 0 {
		return nil
	}
	return signers[i]
}
