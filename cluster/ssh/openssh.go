package ssh

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// openSSH asks the ssh program, which alone knows all of its configuration's rules.
type openSSH struct {
	program string
	// file is empty for the usual ones.
	file string
	// rehome turns paths in the account's .ssh into those in $HOME's.
	rehome *strings.Replacer
}

// newOpenSSH makes up for one difference: ssh finds the home by the account, and sunder by $HOME.
func newOpenSSH(program, file, home, accountHome string) openSSH {
	ours, its := filepath.Join(home, ".ssh")+"/", filepath.Join(accountHome, ".ssh")+"/"
	if file == "" && ours != its {
		if _, err := os.Stat(ours + "config"); err == nil {
			file = ours + "config"
		}
	}
	return openSSH{program, file, strings.NewReplacer(" "+its, " "+ours)}
}

func (o openSSH) lookUp(q query) (options, error) {
	args := []string{"-G", "-T"}
	for _, flag := range [][]string{{"-F", o.file}, {"-l", q.user}, {"-p", q.port}} {
		if flag[1] != "" {
			args = append(args, flag...)
		}
	}
	if q.jumped {
		args = append(args, "-o", "ProxyJump=none")
	}
	// A Match exec runs a command of the user's, which may hang.
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	var said head
	cmd := exec.CommandContext(ctx, o.program, append(args, "--", q.alias)...)
	cmd.Stderr, cmd.WaitDelay = &said, time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("ssh -G cannot read the SSH configuration: %w%s", err, aside(said.String()))
	}
	values := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "userknownhostsfile ") {
			line = o.rehome.Replace(line)
		}
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[keyword] = append(values[keyword], value)
	}
	return func(keyword string) []string { return values[strings.ToLower(keyword)] }, nil
}
