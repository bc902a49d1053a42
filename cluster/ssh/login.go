package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

const (
	// parallelLogins is below the ten half-open connections at which a jump host begins to refuse.
	parallelLogins = 8
	// answerMark begins a script's answer, since a login script may print too.
	answerMark = "sunder-says:"
)

// login is a connection to a host, and what it has shown.
type login struct {
	*ssh.Client
	*host
	// machine is the architecture, as uname calls it.
	machine string
	// addr is where the other hosts reach this one.
	addr netip.Addr
	// sudo comes before a command that needs root, and password before its input.
	sudo, password string
}

// logIn logs in to all the hosts or to none. Its error names each that failed.
func (r *runtime) logIn(ctx context.Context, hosts []*host) ([]*login, error) {
	logins := make([]*login, len(hosts))
	turns := make(chan struct{}, parallelLogins)
	err := onEach(hosts, func(i int) error {
		turns <- struct{}{}
		defer func() { <-turns }()
		client, err := connect(ctx, hosts[i].target)
		if err != nil {
			return err
		}
		logins[i] = &login{Client: client, host: hosts[i]}
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return logins[i].inspect(ctx, r.sudoPassword)
	})
	for i := 0; err == nil && len(logins) > 1 && i < len(logins); i++ {
		err = checkAddress(logins[i], logins[:i])
	}
	if err == nil {
		return logins, nil
	}
	for _, l := range logins {
		if l != nil {
			discard(l)
		}
	}
	return nil, err
}

// onEach calls do for all hosts at once.
func onEach(hosts []*host, do func(i int) error) error {
	problems := make([]error, len(hosts))
	var calls sync.WaitGroup
	for i, h := range hosts {
		calls.Go(func() {
			if err := do(i); err != nil {
				problems[i] = fmt.Errorf("%s: %w", h.name, err)
			}
		})
	}
	calls.Wait()
	return errors.Join(problems...)
}

func checkAddress(l *login, others []*login) error {
	const mend = "give each host its address in a hosts file"
	if !usable(l.addr) {
		return fmt.Errorf("%s took the connection on no IPv4 address that other hosts can reach: %s", l.name, mend)
	}
	if i := slices.IndexFunc(others, func(other *login) bool { return other.addr == l.addr }); i >= 0 {
		return fmt.Errorf("%s and %s both have the address %s: if they are two machines, %s", others[i].name, l.name, l.addr, mend)
	}
	return nil
}

func (l *login) inspect(ctx context.Context, password string) error {
	answer, err := l.ask(ctx, `echo `+answerMark+`$(uname -s) $(uname -m) $(id -u) $SSH_CONNECTION`, nil)
	if err != nil {
		return err
	}
	// SSH_CONNECTION has the client's address and port, and then the server's.
	var system, uid, client, clientPort, server string
	_, _ = fmt.Sscan(answer, &system, &l.machine, &uid, &client, &clientPort, &server)
	if system != "Linux" {
		return fmt.Errorf("it runs %q, and a host must run Linux", system)
	}
	l.addr = l.outer
	if !l.addr.IsValid() {
		l.addr, _ = netip.ParseAddr(server)
		l.addr = l.addr.Unmap()
	}
	if uid == "0" {
		return nil
	}
	works := func() error {
		_, err := l.ask(ctx, l.sudo+"env true && echo "+answerMark, strings.NewReader(l.password))
		return err
	}
	// With -k, a password that was given lately does not pass for none.
	l.sudo = "sudo -k -n "
	err = works()
	if err != nil && password != "" {
		l.sudo, l.password = "sudo -k -S -p '' ", password+"\n"
		err = works()
	}
	if err != nil {
		return fmt.Errorf("%s cannot use sudo: log in as root, allow it with NOPASSWD, or set SUNDER_SUDO_PASSWORD: %w", l.target.user, err)
	}
	return nil
}

// ask runs a script, and returns what it printed after answerMark. If ctx ends
// first, so does the login.
func (l *login) ask(ctx context.Context, script string, input io.Reader) (string, error) {
	defer context.AfterFunc(ctx, func() { discard(l) })()
	var (
		output bytes.Buffer
		said   head
	)
	session, err := l.NewSession()
	if err == nil {
		defer discard(session)
		session.Stdin, session.Stdout, session.Stderr = input, &output, &said
		err = session.Run(shell(script))
	}
	_, answer, answered := strings.Cut(output.String(), answerMark)
	switch {
	case answered:
		answer, _, _ = strings.Cut(answer, "\n")
		return answer, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case said.String() != "":
		return "", errors.New(said.String())
	case err == nil:
		return "", errors.New("its SSH server does not run the commands that it is sent")
	}
	return "", err
}

// shell wraps a script of one line, so that the user's own shell need not understand it.
func shell(script string) string { return "sh -c " + quote(script) }

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
