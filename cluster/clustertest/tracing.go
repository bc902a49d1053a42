//go:build linux

package clustertest

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"math"
	"os"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/cpu"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/cluster/churn"
	"github.com/sunder-harness/sunder/internal/testkit"
)

//go:embed testdata/subject.c
var subjectSource string

const (
	subjectName = "subject"
	// never is a hit that no test reaches, and forever a hold that none outlasts.
	never   = math.MaxInt32
	forever = time.Hour
)

// traced is a node with a subject on it.
type traced struct {
	*node
	server cluster.Process
	// verbs are all the ways in which the subject can call subjectWork.
	verbs []string
}

func testTracing(t *testing.T, runtime cluster.Runtime) {
	if goruntime.GOARCH != "amd64" {
		_, nodes := rig(t, runtime, 1)
		_, err := nodes[0].Arm(t.Context(), cluster.Breakpoint{ID: 1, Process: subjectName, Point: "subjectWork"})
		wantCause(t, err, cluster.ErrUntraceable)
		return
	}
	// The tracer is the same on every runtime, so only the quickest gets the long churn.
	cycles := 20
	if runtime.Name() == "local" {
		cycles = 100
	}
	t.Run("Go", func(t *testing.T) {
		_, nodes := rig(t, runtime, 1)
		s := traced{nodes[0], puppet(subjectName, "subject", strconv.Itoa(mainPort)), []string{"work", "thread", "exec"}}
		s.testAnyLanguage(t)
		s.run(t, "inlined copies are counted", func(t *testing.T) { s.wantCount(t, cluster.Breakpoint{Point: "subjectInlined"}) })
		s.run(t, "a hold does not block the collector", func(t *testing.T) {
			held := s.hold(t)
			for range 3 {
				must(t, s.command(t.Context(), "collect", 0))
			}
			wantCause(t, held.answer(moment), os.ErrDeadlineExceeded)
			s.disarm(t, 1)
			must(t, held.answer(patience))
		})
		t.Run("the next start is followed through wrappers", s.testWrappers)
		s.run(t, "churn", func(t *testing.T) { s.churn(t, cycles, "work", "thread", "collect") })
	})
	t.Run("C", func(t *testing.T) {
		path := testkit.Compile(t, t.TempDir(), subjectName, subjectSource, "-O1", "-pthread", "-fPIE", "-pie")
		content, err := os.ReadFile(path)
		must(t, err)
		program := cluster.Program{Name: subjectName, Path: path, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(content))}
		network := createWith(t, runtime, 1, cluster.Spec{Programs: []cluster.Program{program}})
		s := traced{
			connect(t, network.Slots()[0], false),
			cluster.Process{Name: subjectName, Path: subjectName, Args: []string{strconv.Itoa(mainPort)}},
			[]string{"work", "thread", "exec", "fork"},
		}
		s.testAnyLanguage(t)
		s.run(t, "every kind of instruction is passed", s.testInstructions)
		s.run(t, "churn", func(t *testing.T) { s.churn(t, cycles, s.verbs...) })
		s.run(t, "a server may execute a program while it is attached to", s.testExec)
		s.run(t, "a server may be paused in a vfork when it is attached to", func(t *testing.T) {
			forked := s.begin(t, "vfork", int(moment.Microseconds()))
			s.awaitLine(t, subjectName, "vforked")
			must(t, s.Signal(t.Context(), subjectName, cluster.Stop))
			s.arm(t, cluster.Breakpoint{Point: "subjectWork", Nth: never})
			must(t, s.Signal(t.Context(), subjectName, cluster.Continue))
			must(t, forked.answer(patience))
		})
	})
}

// run gives a test a running subject, and checks that it leaves that unharmed and untraced.
func (s traced) run(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		s.revive(t)
		test(t)
		s.disarm(t, 1)
		must(t, s.command(t.Context(), "work", 3))
		eventually(t, "nothing is traced", func() bool { return s.play(t, "traced") == "0" })
	})
}

// revive starts the subject if it is down.
func (s traced) revive(t *testing.T) {
	t.Helper()
	state, err := s.State(t.Context(), subjectName)
	must(t, err)
	if state == cluster.Gone {
		s.locked(func() { delete(s.heard, subjectName) })
		s.startReady(t, s.server)
	}
}

// arm fills in the server, and the ID 1 if there is none.
func (s traced) arm(t *testing.T, b cluster.Breakpoint) string {
	t.Helper()
	b.ID = max(b.ID, 1)
	if b.Process == "" {
		b.Process = subjectName
	}
	name, err := s.Arm(t.Context(), b)
	must(t, err)
	return name
}

func (s traced) disarm(t *testing.T, id int) cluster.Progress {
	t.Helper()
	progress, err := s.Disarm(t.Context(), id)
	must(t, err)
	return progress
}

func (s traced) await(t *testing.T, stage cluster.Stage) cluster.Progress {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	progress, err := s.AwaitStage(ctx, 1, stage)
	must(t, err)
	return progress
}

// hold returns a request that breakpoint 1 holds.
func (s traced) hold(t *testing.T) order {
	t.Helper()
	s.arm(t, cluster.Breakpoint{Point: "subjectWork", Hold: forever, Kill: true})
	held := s.begin(t, "work", 1)
	equal(t, "the stage", s.await(t, cluster.Holding).Stage, cluster.Holding)
	return held
}

// wantCount has a point called in every way at once, and wants no hit missed or counted twice.
func (s traced) wantCount(t *testing.T, b cluster.Breakpoint) {
	const calls = 100
	b.Nth = never
	s.arm(t, b)
	var clients errgroup.Group
	for _, verb := range s.verbs {
		clients.Go(func() error { return s.command(t.Context(), verb, calls) })
	}
	must(t, clients.Wait())
	progress := s.disarm(t, 1)
	equal(t, "hits", progress.Hits, calls*len(s.verbs))
	equal(t, "reached", progress.Reached, false)
}

func (s traced) testAnyLanguage(t *testing.T) {
	s.run(t, "calls are counted", func(t *testing.T) { s.wantCount(t, cluster.Breakpoint{Point: "subjectWork"}) })
	s.run(t, "returns are counted", func(t *testing.T) { s.wantCount(t, cluster.Breakpoint{Point: "subjectWork", Return: true}) })
	s.run(t, "bad breakpoints are refused", s.testRefusals)
	s.run(t, "a hold ends by itself", func(t *testing.T) {
		const hold = 20 * time.Millisecond
		s.arm(t, cluster.Breakpoint{Point: "subjectWork", Nth: 2, Hold: hold})
		must(t, s.command(t.Context(), "work", 5))
		progress := s.await(t, cluster.Over)
		if !progress.Reached || progress.Hits != 2 || progress.Held < hold || progress.Killed {
			t.Errorf("the breakpoint came to %+v", progress)
		}
	})
	s.run(t, "others run on during a hold, unless they are paused", s.testHold)
	s.run(t, "coverage goes with breakpoints", s.testCoverage)
	s.run(t, "the Nth hit kills", s.testKill)
	s.run(t, "a breakpoint waits for the next start", s.testNextStart)
}

func (s traced) testRefusals(t *testing.T) {
	_, err := s.Arm(t.Context(), cluster.Breakpoint{ID: 1, Process: subjectName, Point: "subjectWorx"})
	wantCause(t, err, cluster.ErrUnknownPoint)
	wantError(t, err, "subjectWork")
	_, err = s.Arm(t.Context(), cluster.Breakpoint{ID: 1, Process: "nobody", Point: "subjectWork"})
	wantCause(t, err, cluster.ErrNotRunning)
	_, err = s.BeginCoverage(t.Context(), cluster.Coverage{ID: 1, Process: "nobody"})
	wantCause(t, err, cluster.ErrNotRunning)
	_, err = s.Arm(t.Context(), cluster.Breakpoint{Process: subjectName, Point: "subjectWork"})
	wantError(t, err, "needs an ID")
	_, err = s.AwaitStage(t.Context(), 1, cluster.Over)
	wantError(t, err, "no breakpoint 1")
	s.arm(t, cluster.Breakpoint{Point: "subjectRare"})
	_, err = s.Arm(t.Context(), cluster.Breakpoint{ID: 1, Process: subjectName, Point: "subjectWork"})
	wantError(t, err, "armed already")
}

func (s traced) testHold(t *testing.T) {
	held := s.hold(t)
	equal(t, "threads are traced", s.play(t, "traced") != "0", true)
	must(t, s.command(t.Context(), "work", 10))
	s.wantState(t, subjectName, cluster.Running)

	must(t, s.Signal(t.Context(), subjectName, cluster.Stop))
	s.wantState(t, subjectName, cluster.Paused)
	paused := s.begin(t, "work", 1)
	wantCause(t, paused.answer(moment), os.ErrDeadlineExceeded)
	must(t, s.Signal(t.Context(), subjectName, cluster.Continue))
	s.wantState(t, subjectName, cluster.Running)
	must(t, paused.answer(patience))

	must(t, s.BeginCycle(t.Context(), cluster.Cycle{ID: 1, Frozen: forever, Run: forever}))
	frozen := s.begin(t, "work", 1)
	wantCause(t, frozen.answer(moment), os.ErrDeadlineExceeded)
	_, err := s.EndCycle(t.Context(), 1)
	must(t, err)
	must(t, frozen.answer(patience))

	wantCause(t, held.answer(time.Millisecond), os.ErrDeadlineExceeded)
	progress := s.disarm(t, 1)
	if !progress.Reached || progress.Hits != 1 || progress.Killed {
		t.Errorf("the breakpoint came to %+v", progress)
	}
	must(t, held.answer(patience))
}

func (s traced) testCoverage(t *testing.T) {
	work := s.arm(t, cluster.Breakpoint{Point: "subjectWork", Nth: never})
	s.arm(t, cluster.Breakpoint{ID: 2, Point: "subjectWork", Nth: 3})
	rare := strings.Replace(work, "subjectWork", "subjectRare", 1)
	all, err := s.Points(t.Context(), s.server.Path)
	must(t, err)
	equal(t, "both functions are listed", slices.Contains(all, work) && slices.Contains(all, rare), true)
	cover := func(verb string) []string {
		watched, err := s.BeginCoverage(t.Context(), cluster.Coverage{ID: 1, Process: subjectName})
		must(t, err)
		equal(t, "functions watched", watched, len(all))
		must(t, s.command(t.Context(), verb, 5))
		reached, err := s.EndCoverage(t.Context(), 1)
		must(t, err)
		return slices.DeleteFunc(reached, func(name string) bool { return name != work && name != rare })
	}
	equal(t, "reached by work", fmt.Sprint(cover("work")), "["+work+"]")
	equal(t, "reached by rare", fmt.Sprint(cover("rare")), "["+rare+"]")
	must(t, s.command(t.Context(), "work", 2))
	equal(t, "hits of the second", s.disarm(t, 2).Hits, 3)
	equal(t, "hits of the first", s.disarm(t, 1).Hits, 7)
}

func (s traced) testKill(t *testing.T) {
	for _, hold := range []time.Duration{0, 10 * time.Millisecond} {
		s.arm(t, cluster.Breakpoint{Point: "subjectWork", Nth: 7, Hold: hold, Kill: true})
		s.arm(t, cluster.Breakpoint{ID: 2, Point: "subjectRare"})
		must(t, s.command(t.Context(), "work", 6))
		// The hit is in a child, and takes the whole server along.
		if s.command(t.Context(), "exec", 1) == nil {
			t.Error("the seventh call was answered")
		}
		progress := s.await(t, cluster.Over)
		if !progress.Killed || progress.Hits != 7 || progress.Held < hold {
			t.Errorf("the breakpoint came to %+v", progress)
		}
		s.wantState(t, subjectName, cluster.Gone)
		equal(t, "the exit", s.awaitExit(t, subjectName), cluster.Exit{Process: subjectName, Code: -1, Signal: "SIGKILL", Breakpoint: 1})
		other, err := s.AwaitStage(t.Context(), 2, cluster.Holding)
		must(t, err)
		equal(t, "the other is over, and was not reached", other.Stage == cluster.Over && !other.Reached, true)
		s.disarm(t, 1)
		s.disarm(t, 2)
		s.revive(t)
	}
}

func (s traced) testNextStart(t *testing.T) {
	must(t, s.Signal(t.Context(), subjectName, cluster.Kill))
	s.awaitExit(t, subjectName)
	_, err := s.Arm(t.Context(), cluster.Breakpoint{ID: 1, Process: subjectName, Point: "subjectStarx", NextStart: true})
	wantCause(t, err, cluster.ErrUnknownPoint)
	// A skew also acts before the first instruction.
	s.setSkew(t, cluster.Skew{ID: 1, Offset: time.Hour})
	defer s.setSkew(t, cluster.Skew{ID: 1})
	s.arm(t, cluster.Breakpoint{Point: "subjectStart", Kill: true, NextStart: true})
	must(t, s.Start(t.Context(), s.server))
	equal(t, "killed", s.await(t, cluster.Over).Killed, true)
	equal(t, "the exit's breakpoint", s.awaitExit(t, subjectName).Breakpoint, 1)
	s.disarm(t, 1)

	s.arm(t, cluster.Breakpoint{Point: "subjectStart", Kill: true, NextStart: true})
	equal(t, "reached before a start", s.disarm(t, 1).Reached, false)
	s.revive(t)
}

func (s traced) testWrappers(t *testing.T) {
	activated := puppet("activated", "subject", strconv.Itoa(otherPort))
	activated.Listen = closedPort
	for _, p := range []cluster.Process{puppet("wrapped", "parent", "subject", strconv.Itoa(otherPort)), activated} {
		s.arm(t, cluster.Breakpoint{Process: p.Name, Point: "subjectStart", Kill: true, NextStart: true})
		must(t, s.Start(t.Context(), p))
		equal(t, p.Name+" was killed", s.await(t, cluster.Over).Killed, true)
		s.disarm(t, 1)
	}
}

func (s traced) testInstructions(t *testing.T) {
	if !cpu.X86.HasAVX {
		t.Skip("needs a processor with AVX")
	}
	const calls = 5
	points := []string{
		"atEndBranch", "atCall", "atIndirectCall", "atReturn", "atCompare", "atShortNotTaken", "atShortTaken",
		"atNearNotTaken", "atNearTaken", "atVector", "atRepeat", "atFault",
	}
	for i, point := range points {
		s.arm(t, cluster.Breakpoint{ID: i + 1, Point: point, Nth: never})
	}
	for range calls {
		must(t, s.command(t.Context(), "gauntlet", 0))
	}
	for i, point := range points {
		want := calls
		if point == "atFault" {
			// An instruction that faults has not been passed.
			want = 0
		}
		equal(t, "hits of "+point, s.disarm(t, i+1).Hits, want)
	}
}

// testExec has each arming race with an exec by one of several threads.
func (s traced) testExec(t *testing.T) {
	for i := range 20 {
		s.locked(func() { delete(s.heard, subjectName) })
		discard(s.begin(t, "restart", 100*i))
		s.arm(t, cluster.Breakpoint{Point: "subjectWork", Nth: never})
		s.awaitLine(t, subjectName, "ready")
		must(t, s.command(t.Context(), "work", 3))
		equal(t, "hits", s.disarm(t, 1).Hits, 3)
	}
}

// churn keeps the subject busy with each of the verbs.
func (s traced) churn(t *testing.T, cycles int, verbs ...string) {
	ctx, stop := context.WithCancel(t.Context())
	var load errgroup.Group
	defer func() {
		stop()
		must(t, load.Wait())
	}()
	for _, verb := range verbs {
		load.Go(func() error {
			for ctx.Err() == nil {
				if err := s.command(t.Context(), verb, 20); err != nil {
					return fmt.Errorf("%s: %w", verb, err)
				}
				time.Sleep(5 * time.Millisecond)
			}
			return nil
		})
	}
	holds := churn.Run(t, churn.Server{
		Node: s.Node, Process: subjectName,
		Busy:   []cluster.Breakpoint{{Point: "subjectWork"}, {Point: "subjectWork", Return: true}},
		Others: []cluster.Breakpoint{{Point: "subjectRare"}},
		Serve:  func(ctx context.Context) error { return s.command(ctx, "work", 3) },
	}, cycles, 1)
	equal(t, "some were held", holds > 0, true)
}
