package damage

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// layOut writes files, each newer than the one before.
func layOut(t *testing.T) string {
	dir := t.TempDir()
	for i, f := range [][2]string{{"wal/1.wal", "old log"}, {"db", "data\x00\x00"}, {"wal/next.tmp", "\x00\x00\x00"}} {
		name, at := filepath.Join(dir, f[0]), time.Unix(int64(1000+i), 0)
		for _, err := range []error{os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(f[1]), 0o600), os.Chtimes(name, at, at)} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return dir
}

func TestInflict(t *testing.T) {
	for name, test := range map[string]struct {
		damage wire.Damage
		want   []wire.Wound
	}{
		"the newest file that holds anything": {wire.Damage{Truncate: 1}, []wire.Wound{{File: "db", Offsets: []int64{3}}}},
		"more than there is":                  {wire.Damage{Truncate: 99, Pattern: "*.wal"}, []wire.Wound{{File: "wal/1.wal", Offsets: []int64{0}}}},
		"only written bytes flip":             {wire.Damage{Flip: 99, Pattern: "db"}, []wire.Wound{{File: "db", Offsets: []int64{0, 1, 2, 3}}}},
		"nothing to harm":                     {wire.Damage{Flip: 1, Pattern: "wal/*.tmp"}, nil},
	} {
		test.damage.Dir = layOut(t)
		if got, err := Inflict(test.damage); err != nil || !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s: got %v and %v, want %v", name, got, err, test.want)
		}
	}
}

func TestASeedPicksTheSameBytes(t *testing.T) {
	first, err := Inflict(wire.Damage{Dir: layOut(t), Flip: 3, Seed: 7})
	second, _ := Inflict(wire.Damage{Dir: layOut(t), Flip: 3, Seed: 7})
	if err != nil || len(first) == 0 || !reflect.DeepEqual(first, second) {
		t.Errorf("got %v, then %v, and %v", first, second, err)
	}
}

func TestLinksAreNotFollowed(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(layOut(t), "db"), filepath.Join(dir, "link")); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	if wounds, err := Inflict(wire.Damage{Dir: dir, Truncate: 1}); err != nil || wounds != nil {
		t.Errorf("got %v and %v", wounds, err)
	}
}
