package corpus

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign/internal/bugs"
	"github.com/sunder-harness/sunder/harness/campaign/internal/novelty"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

func open(dir string) *Corpus { return Open(dir, nemesis.Kinds()) }

// grow adds random tries to a corpus, and returns what they reached.
func grow(t testing.TB, c *Corpus, rng *rand.Rand, tries int) (all []novelty.Reach) {
	for range tries {
		reach := novelty.Reach{
			Calls:    map[string][]string{fmt.Sprint("step ", rng.IntN(90)): {fmt.Sprint("db.f", rng.IntN(40)), fmt.Sprint("db.f", rng.IntN(40))}},
			Features: []novelty.Feature{novelty.Line.Of(fmt.Sprint("line\n# corpus: ", rng.Int()))},
		}
		e := &Entry{Scenario: &plan.Scenario{System: "db", Seed: new(rng.Int64())}, Faults: []plan.Word{"kill"}, Took: time.Second}
		e.Firsts, e.Points = c.Reached.Add(reach).Features, []novelty.Point{{Function: "db.f", Step: 1, Role: novelty.Target}}
		if rng.IntN(10) == 0 {
			e.Bug = &bugs.Bug{Cause: "db/set/lost", Routes: []bugs.Needs{{"step kill"}}}
		}
		expect.NoError(t, c.Put(e))
		all = append(all, reach)
	}
	expect.NoError(t, c.SaveReached())
	return all
}

func contents(c *Corpus) map[string]string {
	all := map[string]string{}
	for _, e := range slices.Concat(c.Plans, c.Bugs) {
		all[filepath.Base(e.Path)] = fmt.Sprint(string(e.Scenario.Marshal()), e.Faults, e.Took, e.Firsts, e.Points, e.Bug)
	}
	return all
}

func TestCorporaMergeByBeingCopiedTogetherOrSharingAFolder(t *testing.T) {
	for seed := range uint64(6) {
		rng, dirs := rand.New(rand.NewPCG(seed, 0)), []string{t.TempDir(), t.TempDir()}
		shared := seed%2 == 0
		if shared {
			dirs[1] = dirs[0]
		}
		a, b := open(dirs[0]), open(dirs[1])
		reached := slices.Concat(grow(t, a, rng, 10), grow(t, b, rng, 20), grow(t, a, rng, 10))
		if !shared {
			expect.NoError(t, os.CopyFS(dirs[0], os.DirFS(dirs[1])))
		}
		want := contents(a)
		maps.Copy(want, contents(b))
		expect.NoError(t, open(dirs[0]).SaveReached())
		merged := open(dirs[0])
		if got := contents(merged); !reflect.DeepEqual(got, want) || len(got) != 40 || len(merged.Unread) > 0 || len(merged.merged) != 1 {
			t.Fatalf("seed %d: the merged corpus has %d plans and %d maps, and passed over %v", seed, len(got), len(merged.merged), merged.Unread)
		}
		for _, reach := range reached {
			if news := merged.Reached.Add(reach); len(news.Features)+len(news.Elsewhere) > 0 {
				t.Fatalf("seed %d: the merged corpus has forgotten %v", seed, news)
			}
		}
		if news := merged.Reached.Add(novelty.Reach{Calls: map[string][]string{"other": {"db.f1"}}}); len(news.Features)+len(news.Elsewhere) != 1 {
			t.Errorf("seed %d: a new context is not news: %v", seed, news)
		}
	}
}

func TestACorpusIsBoundedAndKeepsWhatIsRare(t *testing.T) {
	dir := t.TempDir()
	c := open(dir)
	rare := &Entry{Scenario: &plan.Scenario{System: "db"}}
	for i := range 10 {
		rare.Firsts = append(rare.Firsts, novelty.Line.Of(fmt.Sprint(i)))
	}
	expect.NoError(t, c.Put(rare))
	grow(t, c, rand.New(rand.NewPCG(1, 0)), 2*MostPlans)
	files, err := os.ReadDir(filepath.Join(dir, "plans"))
	expect.NoError(t, err)
	if len(files) != MostPlans || !slices.Contains(c.Plans, rare) {
		t.Errorf("%d plans are left, want %d with the rarest among them", len(files), MostPlans)
	}
}

func TestABugThatAbsorbsItsNewerCopyKeepsAFile(t *testing.T) {
	dir := t.TempDir()
	c := open(dir)
	older := &Entry{Scenario: &plan.Scenario{System: "db"}, Bug: &bugs.Bug{Cause: "db/set/lost"}}
	newer := &Entry{Scenario: older.Scenario, Bug: &bugs.Bug{Cause: "db/set/lost", Runs: []string{"run"}}}
	expect.NoError(t, c.Put(older))
	expect.NoError(t, c.Put(newer))
	older.Bug.Absorb(newer.Bug)
	expect.NoError(t, c.Put(older))
	expect.NoError(t, c.Drop(newer))
	if left := open(dir).Bugs; len(left) != 1 {
		t.Errorf("%d bugs are left", len(left))
	}
}

func TestWhatCannotBeReadIsPassedOverAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	grow(t, open(dir), rand.New(rand.NewPCG(1, 0)), 3)
	want := contents(open(dir))
	strays := map[string]string{
		"plans/0000000000000000.yaml":   "system: db\n# corpus: {\"format\": 2}\n",
		"plans/0000000000000001.yaml":   "system: db\nsteps: [teleport]\n# corpus: {\"format\": 1}\n",
		"reached/0000000000000002.json": `{"format": 1, "tries": {"f a`,
		"plans/mine.yaml":               "system: db\n",
		"plans/.0000.yaml.123":          "left by a kill",
	}
	for name, text := range strays {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	c := open(dir)
	if !reflect.DeepEqual(contents(c), want) || len(c.Unread) != 3 || !strings.Contains(c.Unread[0].Error(), "corpus format 2") {
		t.Errorf("read %d plans, and passed over %v", len(contents(c)), c.Unread)
	}
	grow(t, c, rand.New(rand.NewPCG(2, 0)), 3)
	for name := range strays {
		_, err := os.Stat(filepath.Join(dir, name))
		expect.NoError(t, err)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add([]byte("system: db\r\nsteps: [{kill: n1}]\r\n# corpus: {\"format\":1,\"firsts\":[\"\"],\"bug\":{}}\r\n"))
	f.Add([]byte(`{"format":1,"tries":{"f a":-1,"":2},"within":{"f a":-5,"f b":null},"contexts":["x","x"]}`))
	kinds := nemesis.Kinds()
	f.Fuzz(func(t *testing.T, data []byte) {
		c := new(Corpus)
		if c.mergeReached("", data) == nil {
			c.Reached.Add(novelty.Reach{Calls: map[string][]string{"x": {"a", "b"}}})
		}
		if e, err := parseEntry(data, kinds); err == nil && !(c.Worth(e) >= 0) {
			t.Errorf("the plan is worth %v", c.Worth(e))
		}
	})
}
