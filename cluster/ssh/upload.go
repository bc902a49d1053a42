package ssh

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	goruntime "runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
)

// machines has the architectures that are checked, as uname calls them.
var machines = map[elf.Machine]string{elf.EM_X86_64: "x86_64", elf.EM_AARCH64: "aarch64"}

// file is a program to upload. On a host it is named by its content.
type file struct {
	name, path, digest string
	size               int64
	// machine is empty for a script, or for a rare architecture.
	machine string
}

// files remembers digests, since a campaign sends the same programs thousands of times.
type files struct {
	mu      sync.Mutex
	digests map[version]string
}

type version struct {
	path           string
	size, modified int64
}

// of returns the agent of a spec, and then its programs.
func (fs *files) of(spec cluster.Spec) ([]file, error) {
	agent := cluster.Program{Name: "the agent", Path: spec.Agent}
	if agent.Path == "" {
		if goruntime.GOOS != "linux" {
			return nil, errors.New("the hosts need a Linux build of sunder: name one with --agent")
		}
		// Unlike the file's own path, this stays true if sunder is rebuilt meanwhile.
		agent.Path = "/proc/self/exe"
	}
	var all []file
	for _, program := range append([]cluster.Program{agent}, spec.Programs...) {
		f, err := fs.describe(program)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", program.Name, err)
		}
		all = append(all, f)
	}
	return all, nil
}

func (fs *files) describe(program cluster.Program) (file, error) {
	content, err := os.Open(program.Path)
	if err != nil {
		return file{}, err
	}
	defer discard(content)
	info, err := content.Stat()
	if err != nil {
		return file{}, err
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	v := version{program.Path, info.Size(), info.ModTime().UnixNano()}
	if fs.digests[v] == "" {
		hash := sha256.New()
		if _, err := io.Copy(hash, content); err != nil {
			return file{}, err
		}
		if fs.digests == nil {
			fs.digests = map[version]string{}
		}
		fs.digests[v] = fmt.Sprintf("%x", hash.Sum(nil))
	}
	f := file{name: program.Name, path: program.Path, digest: fs.digests[v], size: v.size}
	if executable, err := elf.NewFile(content); err == nil {
		f.machine = machines[executable.Machine]
	}
	return f, nil
}

// upload sends the files that the host lacks, and returns the directory that holds them all.
func (l *login) upload(ctx context.Context, all []file, progress func(string)) (string, error) {
	var digests []string
	for _, f := range all {
		if f.machine != "" && f.machine != l.machine {
			return "", fmt.Errorf("it is %s, and %s is built for %s: name builds for it with --agent and --binary", l.machine, f.name, f.machine)
		}
		digests = append(digests, f.digest)
	}
	// Root will execute what lies there, so nobody else may be able to put it there.
	answer, err := l.ask(ctx, fmt.Sprintf(`umask 077; mkdir -p -- %[1]s && cd -- %[1]s || exit; `+
		`if [ -O . ] && [ -z "$(find . -prune -perm -020 -o -prune -perm -002)" ]; `+
		`then echo "%[2]s$(for f in %[3]s; do [ -x $f ] && printf %%s, $f; done) $(pwd -P)"; `+
		`else echo "others can write to it" >&2; fi`, quote(l.dir), answerMark, strings.Join(digests, " ")), nil)
	if err != nil {
		return "", fmt.Errorf("use the directory %s (the key dir in a hosts file chooses another): %w", l.dir, err)
	}
	list, dir, _ := strings.Cut(answer, " ")
	present := strings.Split(list, ",")
	for _, f := range all {
		if slices.Contains(present, f.digest) {
			continue
		}
		progress(fmt.Sprintf("uploading %s to %s (%.0f MB)", f.name, l.name, float64(f.size)/1e6))
		if err := l.send(ctx, f, dir); err != nil {
			return "", fmt.Errorf("upload %s: %w", f.name, err)
		}
		present = append(present, f.digest)
	}
	return dir, nil
}

// send gives the file its name only when it is whole: to cat, a lost connection is just the end.
func (l *login) send(ctx context.Context, f file, dir string) error {
	content, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer discard(content)
	script := fmt.Sprintf(`umask 077; t=%s; cat >"$t" && [ $(wc -c <"$t") -eq %d ] && chmod 700 "$t" && mv -f "$t" %s && echo %s || { rm -f "$t"; exit 1; }`,
		quote(path.Join(dir, "partial-"+rand.Text())), f.size, quote(path.Join(dir, f.digest)), answerMark)
	_, err = l.ask(ctx, script, content)
	return err
}
