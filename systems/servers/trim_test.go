package servers

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestTheCacheDropsWhatWasUsedLongestAgoButNothingInUse(t *testing.T) {
	cache, program := Cache{Dir: t.TempDir()}, standInProgram(t, nil)
	get := func(version string, age time.Duration) entry {
		e, err := cache.entry("tinyd", version)
		must(t, err)
		_, err = cache.get(t.Context(), e, func(_, out string) error { return os.WriteFile(out, program, 0o755) })
		must(t, err)
		must(t, os.Chtimes(e.dir, time.Time{}, time.Now().Add(-age)))
		return e
	}
	all := []entry{get("1.0", 4*inUseFor), get("2.0", 3*inUseFor), get("3.0", 2*inUseFor), get("4.0", time.Hour)}
	if _, ok := cache.Cached("tinyd", "1.0"); !ok {
		t.Fatal("an old entry went although there was room")
	}
	for _, test := range []struct {
		room int
		want []string
	}{{3, []string{"v1.0.0", "v3.0.0", "v4.0.0"}}, {0, []string{"v1.0.0", "v4.0.0"}}} {
		all[0].trimAround(int64(test.room * len(program)))
		var left []string
		for _, e := range all {
			if _, err := os.Stat(e.dir); err == nil {
				left = append(left, e.version)
			}
		}
		if !slices.Equal(left, test.want) {
			t.Errorf("with room for %d, the cache holds %q, want %q", test.room, left, test.want)
		}
	}
}
