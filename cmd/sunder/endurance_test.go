//go:build linux

package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

var (
	runsInARow = flag.Int("runs", 0, "how many runs TestEnduranceRunsLeaveNothing makes")
	crowds     = flag.String("crowds", "", "busy processes for each core in the runs of TestEnduranceCPULoad, such as 4,16")
)

// cachedImages is the bound that the docker runtime promises.
const cachedImages = 8

// faults has each of the agent's means at work at once: rules, the queue, and signals.
const faults = "system: etcd\nrate: 100\nsteps:\n  - delay: {from: n1, to: n3, by: 5ms}\n  - partition: n2\n  - pause: n2\n"

// endings are the ways in which a run ends, each with its own way out.
var endings = []struct {
	name, scenario string
	end            func(c *invocation, runtime string)
}{
	{"pass", faults + "  - wait: 1s\n", func(c *invocation, _ string) { c.result(0) }},
	{"interrupt", faults + "  - wait: 10m\n", func(c *invocation, _ string) { c.until("wait 10m").interrupt() }},
	{"killed agent", faults + "  - wait: 10m\n", func(c *invocation, runtime string) {
		c.until("wait 10m").killAgent(runtime)
		c.result(4)
	}},
}

// forbidSkip keeps a nightly job whose engine is down from staying green.
func forbidSkip(t *testing.T) {
	t.Cleanup(func() {
		if t.Skipped() {
			t.Error("it was asked for, and nothing was run")
		}
	})
}

func TestEnduranceRunsLeaveNothing(t *testing.T) {
	if *runsInARow == 0 {
		t.Skip("make endurance runs it")
	}
	forbidSkip(t)
	runtimes := []string{"local", "docker"}
	for _, runtime := range runtimes {
		need(t, runtime)
	}
	cache, temp := ownCache(t), t.TempDir()
	cached, images := filesIn(t, cache), len(assembledImages(t))
	used := map[string]bool{}
	for i := range *runsInARow {
		runtime, ending := runtimes[i%len(runtimes)], endings[i%len(endings)]
		t.Run(fmt.Sprintf("%d %s %s", i+1, runtime, ending.name), func(t *testing.T) {
			c := scenario(t, runtime, ending.scenario)
			c.Env = append(os.Environ(), "TMPDIR="+temp, "SUNDER_CACHE="+cache)
			trace := c.start().until("starting the nodes").trace(runtime, "TMPDIR="+temp)
			if runtime == "docker" {
				used[dockerCommand(t, "inspect", "--format", "{{.Image}}", c.containers()[0])[0]] = true
			}
			ending.end(c, runtime)
			trace.wantGone()
			hidden := func(file string) bool { return strings.HasPrefix(filepath.Base(file), ".") }
			if left, kept := filesIn(t, temp), filesIn(t, c.Dir); len(left) > 0 || slices.ContainsFunc(kept, hidden) {
				t.Errorf("the temporary files are %q, and the run's own %q", left, kept)
			}
			if !t.Failed() {
				expect.NoError(t, os.RemoveAll(c.Dir))
			}
		})
	}
	if now := filesIn(t, cache); !slices.Equal(now, cached) {
		t.Errorf("the cache of servers held %q, and now %q", cached, now)
	}
	if now := len(assembledImages(t)); len(used) > 1 || now > max(images, cachedImages) {
		t.Errorf("the runs used %d images, and the engine's %d have become %d", len(used), images, now)
	}
}

// ownCache returns a cache of servers that holds etcd, and that nothing else uses.
func ownCache(t *testing.T) string {
	system := etcd.System()
	built, err := servers.Cache{}.Build(t.Context(), "etcd", system.Programs[0].Package, system.Version)
	expect.NoError(t, err)
	cache, entry := t.TempDir(), filepath.Dir(built.Path)
	expect.NoError(t, os.CopyFS(filepath.Join(cache, "servers", "etcd", filepath.Base(entry)), os.DirFS(entry)))
	return cache
}

func assembledImages(t *testing.T) []string {
	return dockerCommand(t, "images", "-q", "--filter", "label=sunder.content")
}

// filesIn lists all that is below a folder, with the size of each file.
func filesIn(t *testing.T, dir string) (files []string) {
	expect.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.Mode().IsRegular() {
			path += " of " + strconv.FormatInt(info.Size(), 10)
		}
		files = append(files, path)
		return err
	}))
	return files
}

func TestEnduranceCPULoad(t *testing.T) {
	if *crowds == "" {
		t.Skip("make endurance runs it")
	}
	forbidSkip(t)
	need(t, "local")
	ownCache(t) // Nothing is built under the load.
	for i, crowd := range strings.Split(*crowds, ",") {
		perCore, err := strconv.Atoi(crowd)
		expect.NoError(t, err)
		t.Run(fmt.Sprintf("%d busy processes a core", perCore), func(t *testing.T) {
			c := command(t, "run", "etcd", "--runtime", "local", "--seed", strconv.Itoa(i+1), "--json")
			c.start().until("starting the nodes")
			stop := spin(t, perCore*runtime.NumCPU())
			code := c.exit()
			stop()
			var r results.Result
			expect.NoError(t, json.Unmarshal(c.stdout.Bytes(), &r))
			t.Logf("%s, %+v, %q", r.Verdict, r.Ops, r.Reasons)
			if code != r.Verdict.ExitCode() || r.Verdict != checkers.Pass && r.Verdict != checkers.Inconclusive {
				t.Errorf("exit %d\n%s%s", code, &c.said, &c.stdout)
			}
		})
	}
}

// spin keeps so many processes busy, for a quarter of an hour at most.
func spin(t *testing.T, count int) (stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	for range count {
		busy := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		// The kernel may share the cores out by session, and would then count the crowd as one.
		busy.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		if err := busy.Start(); err != nil {
			cancel()
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = busy.Wait() })
	}
	return cancel
}
