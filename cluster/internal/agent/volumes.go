//go:build linux

package agent

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// ballasts fill the data directory, and each volume that the runtime has mounted in it.
type ballasts []*ballast

func newBallasts(dir string) ballasts {
	all := ballasts{{dir: dir}}
	var own unix.Stat_t
	if unix.Stat(dir, &own) != nil {
		return all
	}
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		var stat unix.Stat_t
		if path := filepath.Join(dir, e.Name()); unix.Stat(path, &stat) == nil && stat.Dev != own.Dev {
			all = append(all, &ballast{dir: path})
		}
	}
	// The directory that only holds the volumes has no data of its own.
	if len(all) > 1 {
		return all[1:]
	}
	return all
}

func (all ballasts) fill(wire.None) (sum int64, _ error) {
	for _, b := range all {
		taken, err := b.fill()
		if err != nil {
			return sum, err
		}
		sum += taken
	}
	return sum, nil
}

func (all ballasts) free(wire.None) (err error) {
	for _, b := range all {
		err = errors.Join(err, b.free())
	}
	return err
}

func (all ballasts) aside(write func()) {
	if len(all) == 0 {
		write()
		return
	}
	all[0].aside(func() { all[1:].aside(write) })
}
