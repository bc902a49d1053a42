package servers

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// cacheBytes holds dozens of servers, each of which took minutes to build.
	cacheBytes = 4 << 30
	// inUseFor is longer than any run or build, so what is older is nobody's now.
	inUseFor = 24 * time.Hour
)

// touch records a use. A cache that cannot be written is not trimmed either.
func (e entry) touch() { _ = os.Chtimes(e.dir, time.Time{}, time.Now()) }

// trimAround removes the entries that were used longest ago, until the cache
// that holds e has at most limit bytes of programs. It gives up on any failure,
// which costs only room.
func (e entry) trimAround(limit int64) {
	type held struct {
		dir  string
		used time.Time
		size int64
	}
	var entries []held
	root := filepath.Dir(filepath.Dir(e.dir))
	names, _ := os.ReadDir(root)
	for _, name := range names {
		versions, _ := os.ReadDir(filepath.Join(root, name.Name()))
		for _, version := range versions {
			dir := filepath.Join(root, name.Name(), version.Name())
			program, missing := os.Stat(filepath.Join(dir, name.Name()))
			if info, err := version.Info(); err == nil && missing == nil && info.IsDir() {
				entries = append(entries, held{dir, info.ModTime(), program.Size()})
			}
		}
	}
	slices.SortFunc(entries, func(a, b held) int { return b.used.Compare(a.used) })
	for _, old := range entries {
		limit -= old.size
		if limit < 0 && time.Since(old.used) > inUseFor {
			_ = os.RemoveAll(old.dir)
		}
	}
}
