package docker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/mount"

	"github.com/sunder-harness/sunder/cluster"
)

// greeter makes a program that prints greeting. It takes it from a library that
// is found only beside the program.
func greeter(t *testing.T, greeting string, flags ...string) cluster.Program {
	dir := t.TempDir()
	compile(t, dir, "libgreet.so", fmt.Sprintf("const char *greeting(void) { return %q; }", greeting), "-shared", "-fPIC")
	path := compile(t, dir, "greeter", `#include <stdio.h>
		const char *greeting(void);
		int main(void) { printf("%s", greeting()); return 0; }`,
		append(flags, "-L"+dir, "-lgreet", "-Wl,-rpath,$ORIGIN")...)
	return cluster.Program{Name: "greeter", Path: path}
}

func TestDynamicProgramsRunInAnAssembledImageThatIsReused(t *testing.T) {
	api := engine(t)
	greeting := unique()
	fixed := greeter(t, "at a fixed address", "-no-pie")
	fixed.Name = "fixed"
	var progress []string
	spec := cluster.Spec{
		Programs: []cluster.Program{greeter(t, greeting), fixed},
		Progress: func(line string) { progress = append(progress, line) },
	}
	files, err := pack(t.Context(), spec)
	must(t, err)
	digest, err := files.image.Digest()
	must(t, err)
	forgetImage(t, api, imageName(digest[:32]))

	node := firstNode(t, create(t, spec))
	wantOutput(t, node, "greeter", greeting)
	wantOutput(t, node, "fixed", "at a fixed address")

	spec.Agent = compile(t, t.TempDir(), "stand-in-agent", "int main(void) { return 0; }")
	create(t, spec)
	if len(progress) != 1 {
		t.Errorf("two runs that differ only in the agent reported %q", progress)
	}
}

func TestAMissingLibraryIsNamed(t *testing.T) {
	engine(t)
	program := greeter(t, "hello")
	must(t, os.Remove(filepath.Join(filepath.Dir(program.Path), "libgreet.so")))
	_, err := New().Create(t.Context(), cluster.Spec{Run: unique(), Nodes: []string{"n1"}, Programs: []cluster.Program{program}})
	wantError(t, err, "libgreet.so")
}

func TestGlibcAndMuslLiveSideBySide(t *testing.T) {
	api := engine(t)
	loaders, _ := filepath.Glob("/lib/ld-musl-*.so.1")
	if len(loaders) == 0 {
		t.Skip("needs musl's loader: install the musl package")
	}
	musl := loaders[0]
	dir := t.TempDir()
	must(t, os.Symlink(musl, filepath.Join(dir, "libc.so")))
	native := compile(t, dir, "native", `long write(int, const void *, unsigned long); void _exit(int);
		void _start(void) { write(1, "musl", 4); _exit(0); }`,
		"-nostdlib", "-Wl,--dynamic-linker="+musl, "-L"+dir, "-lc")
	// Images such as Alpine with gcompat have a libc.so.6 that is not glibc.
	image := usersImage(t, api, map[string]string{musl: musl, "/lib/libc.so.6": musl, "/bin/native": native}, "ENV LD_LIBRARY_PATH=/lib")

	node := firstNode(t, create(t, cluster.Spec{
		Image:    image,
		Programs: []cluster.Program{greeter(t, "glibc"), {Name: "brought", Path: native}},
	}))
	wantOutput(t, node, "/bin/native", "musl")
	wantOutput(t, node, "greeter", "glibc")
	wantOutput(t, node, "brought", "musl")
}

func TestAnImagesOwnSettingsAreOverridden(t *testing.T) {
	api := engine(t)
	name := usersImage(t, api, nil, "USER absent", `ENTRYPOINT ["/absent"]`, `CMD ["-absent"]`, `HEALTHCHECK CMD ["/absent"]`, "VOLUME /data")
	r := create(t, cluster.Spec{Image: name})
	must(t, firstNode(t, r).SetMachineID(t.Context(), "0123456789abcdef0123456789abcdef"))

	c, err := api.ContainerInspect(t.Context(), r.name()+"-n1")
	must(t, err)
	if c.State.Health != nil || len(c.Args) > 0 || c.Image != r.Slots()[0].Image {
		t.Errorf("health %v, arguments %q, image %s; the slot has %s", c.State.Health, c.Args, c.Image, r.Slots()[0].Image)
	}
	var anonymous []string
	for _, m := range c.Mounts {
		if m.Type == mount.TypeVolume && m.Destination == "/data" {
			anonymous = append(anonymous, m.Name)
		}
	}
	if len(anonymous) != 1 {
		t.Fatalf("mounts: %v", c.Mounts)
	}
	must(t, r.Close(t.Context()))
	if _, err := api.VolumeInspect(t.Context(), anonymous[0]); !cerrdefs.IsNotFound(err) {
		t.Errorf("the anonymous volume is left: %v", err)
	}
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	api := engine(t)
	r := newRun(api, cluster.Spec{}, owner{})
	// The claims are held, so that no other process's Clean gets in between.
	var ids []string
	var releases []func()
	defer func() {
		for _, release := range releases {
			release()
		}
	}()
	use := func(text string) {
		files := baseImage()
		files.AddText("/text", text)
		id, release, err := r.assemble(t.Context(), files)
		must(t, err)
		forgetImage(t, api, id)
		ids, releases = append(ids, id), append(releases, release)
	}
	first := unique()
	use(first)
	use(unique())
	releases[0]()
	use(first)

	images, err := listCache(t.Context(), api)
	must(t, err)
	rank := func(id string) int { return slices.IndexFunc(images, func(i cachedImage) bool { return i.id == id }) }
	again, second := rank(ids[2]), rank(ids[1])
	if again < 0 || second < again {
		t.Fatalf("the image used last has rank %d, the one before %d", again, second)
	}
	if gone, err := images[second].remove(t.Context(), api); gone || err != nil {
		t.Errorf("removing an image that is about to be used: %v, %v", gone, err)
	}
	releases[1]()
	_, err = images[second].remove(t.Context(), api)
	must(t, err)
	if _, err := api.ImageInspect(t.Context(), ids[1]); !cerrdefs.IsNotFound(err) {
		t.Errorf("an unused image is left: %v", err)
	}
}
