package ssh

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// verifier checks a server's key against known hosts. It never adds one, and no
// setting turns it off: whoever answers is sent programs, and perhaps a password.
type verifier struct {
	*target
	known ssh.HostKeyCallback
}

func newVerifier(t *target) (verifier, error) {
	files := slices.DeleteFunc(slices.Clone(t.knownHosts), func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
	known, err := knownhosts.New(files...)
	return verifier{t, known}, err
}

// lookUp goes by the name alone, since behind a jump host there is no address.
func (v verifier) lookUp(key ssh.PublicKey) error {
	return v.known(v.keyName, &net.TCPAddr{IP: net.IPv4zero}, key)
}

// algorithms puts first those for which a key is known. A server has several
// keys, and one of another kind would look like a change.
func (v verifier) algorithms() []string {
	var plain, certified, preferred []string
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		if strings.Contains(algorithm, "-cert-") {
			certified = append(certified, algorithm)
		} else {
			plain = append(plain, algorithm)
		}
	}
	// The refusal of a key that nobody has lists the right ones.
	nobodys, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	var refusal *knownhosts.KeyError
	if errors.As(v.lookUp(nobodys), &refusal) {
		for _, known := range refusal.Want {
			switch kind := known.Key.Type(); {
			case isAuthority(known):
				preferred = slices.Concat(certified, preferred)
			case kind == ssh.KeyAlgoRSA:
				preferred = append(preferred, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			case slices.Contains(plain, kind):
				preferred = append(preferred, kind)
			}
		}
	}
	return append(preferred, plain...)
}

func isAuthority(known knownhosts.KnownKey) bool {
	content, _ := os.ReadFile(known.Filename)
	lines := strings.Split(string(content), "\n")
	return known.Line <= len(lines) && strings.HasPrefix(strings.TrimSpace(lines[known.Line-1]), "@cert-authority")
}

func (v verifier) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	err := v.lookUp(key)
	var refusal *knownhosts.KeyError
	if !errors.As(err, &refusal) {
		return err
	}
	name, shown := knownhosts.Normalize(v.keyName), key.Type()+" "+ssh.FingerprintSHA256(key)
	if len(refusal.Want) > 0 {
		old := refusal.Want[0]
		return fmt.Errorf("its host key has changed: it shows %s, and %s:%d has another. If the host was reinstalled, run ssh-keygen -f %s -R %s and log in once with ssh; if not, someone may be in between",
			shown, old.Filename, old.Line, quote(old.Filename), quote(name))
	}
	file := "a UserKnownHostsFile"
	if len(v.knownHosts) > 0 && v.knownHosts[0] != os.DevNull {
		file = v.knownHosts[0]
	}
	return fmt.Errorf("its host key is unknown: it shows %s. If that is right, log in once with ssh, or add this line to %s: %s",
		shown, file, knownhosts.Line([]string{name}, key))
}
