package campaign_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

const bug = "etcd/roster/wrong-role"

var scenarios = map[string]string{
	"buggy": "name: buggy\nsystem: etcd\nversion: 3.5.0\nsteps: [{kill: leader}]\nexpect: roster\ncontrol: {version: 3.7.4}",
	"sound": "name: sound\nsystem: etcd\nsteps: [{kill: leader}]",
}

func expand(text string, binaries ...harness.Binary) (*campaign.Campaign, error) {
	file, err := campaign.Parse("c.yaml", strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return campaign.New(file, campaign.Catalog{
		Harness:   harness.Options{Systems: []systems.System{etcd.System(), consul.System()}, Binaries: binaries},
		Scenarios: []string{"buggy", "sound"},
		Open: func(name string) (*plan.Scenario, error) {
			if scenarios[name] == "" {
				return nil, fs.ErrNotExist
			}
			return plan.Parse(name, strings.NewReader(scenarios[name]), nemesis.Kinds())
		},
	})
}

// standIn runs campaigns with no cluster. A run takes a minute of fake time, and
// leaves a folder of a little over 10 kB.
type standIn struct {
	campaign.Options
	text     string
	binaries []harness.Binary
	// outcome returns a verdict, or the fingerprint of a violation. Nil passes every run.
	outcome func(campaign.Case) string
	// interrupt, if set, is when the user presses Ctrl-C.
	interrupt time.Duration

	mu sync.Mutex
	// ran holds the cases that ran to their end.
	ran []campaign.Case
}

func newStandIn(t *testing.T, text string) *standIn {
	return &standIn{text: text, Options: campaign.Options{Dir: t.TempDir(), Seed: new(int64(7)), Parallel: 2, MaxSize: 1 << 30}}
}

func (s *standIn) runCase(ctx context.Context, c campaign.Case, dir string) results.Result {
	r := results.Result{Format: results.Format, Seed: *c.Scenario.Seed, Duration: time.Minute}
	select {
	case <-ctx.Done():
		r.Verdict = checkers.Inconclusive
	case <-time.After(r.Duration):
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.ran, r.Verdict = append(s.ran, c), checkers.Pass; s.outcome != nil {
			r.Verdict = checkers.Verdict(s.outcome(c))
		}
	}
	signature, failed := strings.CutSuffix(string(r.Verdict), " and an error")
	r.Verdict, r.HarnessFailed = checkers.Verdict(signature), failed
	if parts := strings.Split(string(r.Verdict), "/"); len(parts) >= 3 {
		r.Findings = []checkers.Finding{
			{Property: parts[1], Signature: strings.Join(parts[:3], "/"), Fingerprint: string(r.Verdict), Summary: "n1 is <wrong>"},
			{Property: "can-join", Signature: "etcd/can-join/refused", FollowsFrom: parts[1]},
		}
		r.Verdict = checkers.Violation
	}
	folder, err := results.Create(dir, fmt.Sprint("round-", c.Round))
	r.Dir = folder.Dir
	data, _ := json.Marshal(r)
	if err := cmp.Or(err, os.WriteFile(filepath.Join(r.Dir, "result.json"), data, 0o644),
		os.WriteFile(filepath.Join(r.Dir, "history.jsonl"), make([]byte, 10_000), 0o644)); err != nil {
		panic(err)
	}
	return r
}

func (s *standIn) open() (*campaign.Session, error) {
	c, err := expand(s.text, s.binaries...)
	if err != nil {
		return nil, err
	}
	if !s.Guided {
		s.Runner = s.runCase
	}
	return c.Open(s.Options)
}

// run begins on 1 January 2000.
func (s *standIn) run(t *testing.T) (summary *campaign.Summary) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if s.interrupt > 0 {
			time.AfterFunc(s.interrupt, cancel)
		}
		session, err := s.open()
		if err == nil {
			summary, err = session.Run(ctx)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	return summary
}

func (s *standIn) file(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
