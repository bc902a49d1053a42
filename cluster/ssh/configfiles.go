package ssh

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/kevinburke/ssh_config"
)

const systemConfig = "/etc/ssh/ssh_config"

// misread matches the lines that the parser accepts, but takes otherwise than OpenSSH does.
var misread = regexp.MustCompile(`(?im)^[ \t]*(?:match[ \t=][^#\n]*(?:,|[ \t!]exec[ \t])|host[ \t=]+[^\s#][^#\n]*\t[ \t]*[^\s#]|include[ \t=][^#\n]*").*`)

// configFiles stand in for ssh -G where there is no ssh program, as in the controller's image.
type configFiles []*ssh_config.Config

// parseFiles reads a file, or else the usual ones.
func parseFiles(file, home string) (configFiles, error) {
	var files configFiles
	if file != "" {
		err := files.read(file)
		return files, err
	}
	if err := files.read(filepath.Join(home, ".ssh", "config")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; --ssh-config names another file", err)
	}
	// Distributions put Match blocks here that the parser refuses, and that no user can mend.
	_ = files.read(systemConfig)
	return files, nil
}

func (f *configFiles) read(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if line := misread.Find(content); line != nil {
		return fmt.Errorf("%s: only OpenSSH can read %q, and there is no ssh on the PATH: install it", file, bytes.TrimSpace(line))
	}
	config, err := ssh_config.DecodeBytes(content)
	if err != nil {
		return fmt.Errorf("%s: %w; with ssh on the PATH, sunder reads whatever OpenSSH does", file, err)
	}
	*f = append(*f, config)
	return nil
}

func (f configFiles) lookUp(q query) (options, error) {
	all := func(keyword string) (values []string) {
		for _, file := range f {
			// The only error is for a kind of node that the parser never makes.
			found, _ := file.GetAll(q.alias, keyword)
			values = append(values, found...)
		}
		return values
	}
	// OpenSSH takes whichever comes first, and the parser does not tell that.
	if jump := cmp.Or(all("ProxyJump")...); !q.jumped && jump != "" && jump != "none" && len(all("ProxyCommand")) > 0 {
		return nil, errors.New("it has both a ProxyJump and a ProxyCommand: remove one, or install ssh, which can tell which applies")
	}
	return all, nil
}
