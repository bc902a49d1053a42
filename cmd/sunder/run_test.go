//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

func wantMainJob(t *testing.T, r results.Result) {
	t.Helper()
	var probed int
	for _, f := range r.Faults {
		if f.Applied > 0 && f.Probed == f.Applied {
			probed++
		}
	}
	if probed < 3 || r.Ops.OK < 100 || !strings.HasPrefix(r.Servers[0].Digest, "sha256:") {
		t.Errorf("faults %+v, operations %+v, servers %+v", r.Faults, r.Ops, r.Servers)
	}
	for _, file := range []string{"scenario.yaml", "result.json", "report.html", "junit.xml", "sunder.log", "nodes/n1/etcd.log"} {
		if info, err := os.Stat(filepath.Join(r.Dir, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", file, err)
		}
	}
}

// The main job, and beside it a second run that must neither disturb it nor be disturbed.
func TestEtcdPassesBesideARunThatFails(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		token, setting := mark(t)
		healthy := command(t, "run", "etcd", "--runtime", runtime, "--seed", "1", "--json", "--set", setting).start().until("starting the clients")
		stale := command(t, "run", "--json", "etcd-stale-read", "--runtime", runtime).start()

		r, _ := stale.result(1)
		if f := r.Findings[0]; len(r.Findings) != 1 || f.Property != "linearizability" || len(f.Witness) < 2 || !strings.Contains(f.Summary, " read ") {
			t.Errorf("findings: %+v", r.Findings)
		}
		if again, _ := command(t, "check", r.Dir, "--json").start().result(1); again.Findings[0].Summary != r.Findings[0].Summary {
			t.Errorf("checked again, the finding is %q", again.Findings[0].Summary)
		}
		r, _ = healthy.result(0)
		wantMainJob(t, r)
		if left := leftInDocker(t, runtime, r.Run); left != "" || len(marked(token)) > 0 {
			t.Errorf("left behind: %q and the processes %v", left, marked(token))
		}
	})
}

func TestTheStaleReadControlPasses(t *testing.T) {
	t.Parallel()
	need(t, "local")
	command(t, "run", "etcd-stale-read", "--control", "--runtime", "local", "--json").start().result(0)
}

func TestAnUnprivilegedUserGetsTheLocalRuntime(t *testing.T) {
	t.Parallel()
	need(t, "local")
	system := etcd.System()
	built, err := servers.Cache{}.Build(t.Context(), "etcd", system.Programs[0].Package, system.Version)
	if err != nil {
		t.Fatal(err)
	}
	c := command(t, "run", "etcd", "--binary", "./my etcd", "--seed", "2", "--json")
	data, err := os.ReadFile(built.Path)
	if err == nil {
		err = os.WriteFile(filepath.Join(c.Dir, "my etcd"), data, 0o755)
	}
	if nobody := 65534; err == nil && os.Getuid() == 0 {
		c.SysProcAttr.Credential, err = &syscall.Credential{Uid: uint32(nobody), Gid: uint32(nobody)}, os.Chown(c.Dir, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	c.Env = []string{"HOME=" + c.Dir, "DOCKER_HOST=unix://" + filepath.Join(scratch, "no-engine")}
	r, _ := c.start().result(0)
	wantMainJob(t, r)
	if s := r.Servers[0]; r.Runtime != "local" || s.Source != "binary" || s.Digest != built.Digest || s.Version != system.Version {
		t.Errorf("ran %+v on %s", s, r.Runtime)
	}
}

// longFault starts a run, and returns once it is in a fault that would last ten minutes.
func longFault(t *testing.T, runtime, setting string) *invocation {
	t.Helper()
	c := command(t, "run", "long.yaml", "--runtime", runtime, "--set", setting, "--json")
	scenario := "system: etcd\nrate: 30\nsteps:\n  - {pause: n1, when: 5s}\n  - partition: n2\n  - wait: 10m\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "long.yaml"), []byte(scenario), 0o600); err != nil {
		t.Fatal(err)
	}
	return c.start().until("wait 10m")
}

func (c *invocation) interrupt() (results.Result, *history.History) {
	c.t.Helper()
	if err := syscall.Kill(-c.Process.Pid, syscall.SIGINT); err != nil {
		c.t.Fatal(err)
	}
	return c.result(3)
}

func TestALiveRunOutlastsAReportAndAHangUpUnderNohup(t *testing.T) {
	t.Parallel()
	need(t, "local")
	c := scenario(t, "local", "system: etcd\nnodes: 1\nrate: 30\nsteps:\n  - wait: 1s\n  - wait: 3s\n  - wait: 10m\n")
	nohup, err := exec.LookPath("nohup")
	expect.NoError(t, err)
	c.Path, c.Args = nohup, append([]string{nohup}, c.Args...)
	c.start().until("wait 3s")
	expect.NoError(t, c.Process.Signal(syscall.SIGHUP))
	c.until("wait 10m")
	if code, _, stderr := call(t, "", "report", c.folder().Dir); code != 2 || !strings.Contains(stderr, "still running") {
		t.Errorf("report: exit %d, %s", code, stderr)
	}
	c.interrupt()
}

func TestInterruptUndoesChecksAndCleansUp(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		token, setting := mark(t)
		r, h := longFault(t, runtime, setting).interrupt()
		undone := slices.DeleteFunc(slices.Clone(h.Events), func(e history.Event) bool {
			return e.Step == nil || e.Step.Undoes == 0 || e.Step.Probe == ""
		})
		if len(undone) != 2 || !h.End().Interrupted || r.Ops.OK == 0 || !strings.Contains(r.Reasons[0], "interrupted") {
			t.Errorf("%d faults undone; end %+v; %+v; %q", len(undone), h.End(), r.Ops, r.Reasons)
		}
		if left := leftInDocker(t, runtime, r.Run); left != "" || len(marked(token)) > 0 {
			t.Errorf("left behind: %q and the processes %v", left, marked(token))
		}
	})
}

func TestAKilledControllerLeavesNoServerAndCannotPass(t *testing.T) {
	onEachRuntime(t, func(t *testing.T, runtime string) {
		token, setting := mark(t)
		live, killed := longFault(t, runtime, setting+"live"), longFault(t, runtime, setting+"killed")
		if pids := marked(token + "killed"); len(pids) != 3 {
			t.Fatalf("servers before the kill: %v", pids)
		}
		if err := killed.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		killed.exit()
		if gone, _ := pause.Until(t.Context(), time.Minute, func() bool { return len(marked(token+"killed")) == 0 }); !gone {
			t.Errorf("servers outlive their controller: %v", marked(token+"killed"))
		}
		r, _ := command(t, "check", "--json", filepath.Join(killed.Dir, "sunder-runs")).start().result(3)
		if r.Ops.OK == 0 || !strings.Contains(r.Reasons[0], "no end record") {
			t.Errorf("the cut history: %+v, %q", r.Ops, r.Reasons)
		}

		if clean := command(t, "clean").start(); clean.exit() != 0 {
			t.Errorf("clean: %s", &clean.said)
		}
		if left := leftInDocker(t, runtime, r.Run); left != "" {
			t.Errorf("clean left %q", left)
		}
		if pids := marked(token + "live"); len(pids) != 3 {
			t.Errorf("the live run's servers after clean: %v", pids)
		}
		live.interrupt()
	})
}

func TestACrashIsAFindingThoughASupervisorRestartsTheServer(t *testing.T) {
	t.Parallel()
	need(t, "local")
	token, setting := mark(t)
	c := command(t, "run", "supervised.yaml", "--runtime", "local", "--set", setting, "--json")
	scenario := "system: etcd\nrate: 30\nrestart-on-failure: all\nsteps:\n  - wait: 10m\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "supervised.yaml"), []byte(scenario), 0o600); err != nil {
		t.Fatal(err)
	}
	c.start().until("wait 10m")
	victim := marked(token)[0]
	if err := syscall.Kill(int(victim), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	back, _ := pause.Until(t.Context(), time.Minute, func() bool {
		pids := marked(token)
		return len(pids) == 3 && !slices.Contains(pids, victim)
	})
	if err := c.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	if r, _ := c.result(1); !back || r.Findings[0].Property != "no-unplanned-exit" {
		t.Errorf("restarted: %v; findings: %+v", back, r.Findings)
	}
}

func TestDoctorTriesEachRuntime(t *testing.T) {
	t.Parallel()
	need(t, "local")
	if c := command(t, "doctor").start(); c.exit() != 0 || !strings.Contains(c.stdout.String(), "ok   local runtime") {
		t.Errorf("%s%s", &c.said, &c.stdout)
	}
}
