package servers

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// reportEvery keeps a wait of minutes visibly alive without flooding a CI log.
	reportEvery = 10 * time.Second
	// lockPoll is the most that a waiting run loses after the other has finished.
	lockPoll = 100 * time.Millisecond
)

// Cache keeps the programs that were built or downloaded. Any number of
// processes may share one. The zero value is the user's cache.
type Cache struct {
	// Dir is the cache's directory. Empty means $SUNDER_CACHE, or else "sunder"
	// in the user's cache directory.
	Dir string
	// Progress is told about slow work, a line at a time. It may be nil.
	Progress func(string)
}

// Cached returns the program if the cache holds it undamaged.
func (c Cache) Cached(name, version string) (Binary, bool) {
	e, err := c.entry(name, version)
	if err != nil {
		return Binary{}, false
	}
	return e.load()
}

// An entry is the directory of one version of one program.
type entry struct{ dir, name, version string }

func (e entry) String() string     { return e.name + " " + e.version }
func (e entry) program() string    { return filepath.Join(e.dir, e.name) }
func (e entry) digestFile() string { return e.program() + ".digest" }

func (c Cache) entry(name, version string) (entry, error) {
	if name != filepath.Base(name) || strings.HasPrefix(name, ".") || !filepath.IsLocal(name) {
		return entry{}, fmt.Errorf("%q cannot be the name of a program", name)
	}
	version, err := Normalize(version)
	if err != nil {
		return entry{}, err
	}
	root := c.Dir
	if root == "" {
		root = os.Getenv("SUNDER_CACHE")
	}
	if root == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return entry{}, fmt.Errorf("no place to keep %s: %w; set SUNDER_CACHE to a directory", name, err)
		}
		root = filepath.Join(user, "sunder")
	}
	// Machines of different architectures may share a home directory.
	dir, err := filepath.Abs(filepath.Join(root, "servers", name, version+"-"+runtime.GOARCH))
	return entry{dir: dir, name: name, version: version}, err
}

// load hashes the program each time, as the digest goes into a run's record.
func (e entry) load() (Binary, bool) {
	want, err := os.ReadFile(e.digestFile())
	if err != nil {
		return Binary{}, false
	}
	// Before the slow part, since a trim takes no lock.
	e.touch()
	b, err := File(e.program())
	if err != nil || b.Digest != strings.TrimSpace(string(want)) {
		return Binary{}, false
	}
	return b, true
}

// get returns the entry's program. If it is missing, produce must write it to
// out, and may use scratch for anything else.
func (c Cache) get(ctx context.Context, e entry, produce func(scratch, out string) error) (Binary, error) {
	if b, ok := e.load(); ok {
		return b, nil
	}
	lock, err := c.lock(ctx, e)
	if err != nil {
		return Binary{}, err
	}
	defer func() { _ = lock.Close() }()
	if b, ok := e.load(); ok {
		return b, nil
	}
	if _, err := os.Stat(e.digestFile()); err == nil {
		c.say(fmt.Sprintf("the cached %s is damaged; getting it again", e))
	}

	// Under the lock, anything here is what a killed run left.
	work := filepath.Join(e.dir, ".work")
	_ = os.RemoveAll(work)
	defer func() { _ = os.RemoveAll(work) }()
	if err := os.MkdirAll(work, 0o755); err != nil {
		return Binary{}, err
	}
	// The name is fresh because that run's compiler may still be writing.
	scratch, err := os.MkdirTemp(work, "")
	if err != nil {
		return Binary{}, err
	}
	out := filepath.Join(scratch, "program")
	if err := produce(scratch, out); err != nil {
		return Binary{}, err
	}
	defer e.trimAround(cacheBytes)
	return e.store(out)
}

// store moves the program in before its digest, so a reader without the lock
// finds a whole entry or none.
func (e entry) store(path string) (Binary, error) {
	sum, err := digest(path)
	if err != nil {
		return Binary{}, err
	}
	if err := os.WriteFile(path+".digest", []byte(sum+"\n"), 0o644); err != nil {
		return Binary{}, err
	}
	if err := os.Rename(path, e.program()); err != nil {
		return Binary{}, err
	}
	if err := os.Rename(path+".digest", e.digestFile()); err != nil {
		return Binary{}, err
	}
	return Binary{Path: e.program(), Digest: sum}, nil
}

func (c Cache) lock(ctx context.Context, e entry) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(e.dir, ".lock"))
	held := false
	err := os.MkdirAll(e.dir, 0o755)
	if err == nil {
		held, err = lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep %s in the cache: %w; set SUNDER_CACHE to a directory that you may write to", e, err)
	}
	if held {
		return lock, nil
	}
	waiting := fmt.Sprintf("waiting for another run, which is getting %s", e)
	c.say(waiting)
	defer c.report(func() string { return waiting })()
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, fmt.Errorf("%s: %w", waiting, err)
	}
	return lock, nil
}

func (c Cache) say(line string) {
	if c.Progress != nil {
		c.Progress(line)
	}
}

// report says status regularly, until stop returns.
func (c Cache) report(status func() string) (stop func()) {
	start := time.Now()
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		tick := time.NewTicker(reportEvery)
		defer tick.Stop()
		for {
			select {
			case <-quit:
				return
			case <-tick.C:
				c.say(fmt.Sprintf("%s (%s)", status(), time.Since(start).Round(time.Second)))
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
