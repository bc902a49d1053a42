package testkit

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// unneeded matches what no server reads. PostgreSQL's compiler for queries is the largest part.
var unneeded = regexp.MustCompile(`^/usr/share/(doc|man|locale|info|perl)/|libLLVM|libz3|/bitcode/`)

// Image makes a container image of Debian packages that this machine has, with all that
// they depend on, so that nothing is pulled. It returns the name, and removes the image
// after the test. The directories are those that the packages' scripts make; they are taken
// empty, with their owners. Each change is a line of a Dockerfile, such as "VOLUME /data".
func Image(t *testing.T, packages, directories []string, changes ...string) string {
	t.Helper()
	for _, tool := range []string{"docker", "dpkg-query"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("needs the %s command", tool)
		}
	}
	files := []string{"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/ld.so.cache", "/tmp", "/bin", "/lib", "/lib64", "/sbin"}
	files = append(files, directories...)
	for file := range strings.Lines(output(t, "", "dpkg-query", append([]string{"-L"}, withDependencies(t, packages)...)...)) {
		// A package may name a file through /lib, which is a link into /usr.
		file = strings.TrimSpace(file)
		dir, err := filepath.EvalSymlinks(filepath.Dir(file))
		if err != nil || !filepath.IsAbs(file) || unneeded.MatchString(file) {
			continue
		}
		compiled, _ := filepath.Glob(filepath.Join(dir, "__pycache__", strings.TrimSuffix(filepath.Base(file), ".py")+".*.pyc"))
		files = append(append(files, filepath.Join(dir, filepath.Base(file))), compiled...)
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		_, err := os.Lstat(file)
		return err != nil || file == "/"
	})
	name := "sunder-test-" + strings.ToLower(rand.Text()[:8])
	args := []string{"-c", `tar -c --no-recursion --ignore-failed-read -T - 2>/dev/null | docker import "$@"`, "sh", "-c", "ENV PATH=/usr/sbin:/usr/bin"}
	for _, change := range changes {
		args = append(args, "-c", change)
	}
	output(t, strings.Join(files, "\n"), "sh", append(args, "-", name)...)
	t.Cleanup(func() { output(t, "", "docker", "rmi", name) })
	return name
}

// withDependencies follows, of each choice of packages, the first that is installed.
func withDependencies(t *testing.T, wanted []string) (all []string) {
	t.Helper()
	needs := map[string]string{}
	for line := range strings.Lines(output(t, "", "dpkg-query", "-W", "-f", "${db:Status-Status}\t${Package}\t${Pre-Depends},${Depends}\n")) {
		if fields := strings.Split(line, "\t"); fields[0] == "installed" {
			needs[fields[1]] = fields[2]
		}
	}
	for _, name := range wanted {
		if _, installed := needs[name]; !installed {
			t.Skipf("needs the Debian package %s", name)
		}
	}
	all = slices.Clone(wanted)
	packageName := regexp.MustCompile(`(?:^|\|)\s*([a-z0-9][\w.+-]*)`)
	for i := 0; i < len(all); i++ {
		for choice := range strings.SplitSeq(needs[all[i]], ",") {
			options := packageName.FindAllStringSubmatch(choice, -1)
			first := slices.IndexFunc(options, func(m []string) bool { return needs[m[1]] != "" })
			if first >= 0 && !slices.Contains(all, options[first][1]) {
				all = append(all, options[first][1])
			}
		}
	}
	return all
}

func output(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaints
	said, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, &complaints)
	}
	return string(said)
}
