package campaign

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/size"
)

// ParseSize reads "500MB", "2 GiB" or "1.5G". A bare number is refused, since it
// is more often meant as megabytes than as bytes.
//
// Deprecated: It is exported for sunder's own packages.
func ParseSize(text string) (int64, error) {
	bytes, ok := size.Parse(text)
	if !ok || !strings.ContainsFunc(text, unicode.IsLetter) {
		return 0, fmt.Errorf("%q is not a size: write it like 500MB or 2GiB", text)
	}
	return bytes, nil
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil // what cannot be read counts as empty
	})
	return total
}

// folders returns the records of the runs whose folders are still there.
func (s *Session) folders() []record {
	var kept []record
	for _, r := range s.journal.records {
		if _, err := os.Lstat(filepath.Join(s.Dir, r.Run)); err == nil && r.Run != "" {
			kept = append(kept, r)
		}
	}
	return kept
}

// prune deletes the oldest passing runs until the rest fit in MaxSize. Runs that did not pass
// are always kept, since the user will want to look at them.
func (s *Session) prune() error {
	var total int64
	kept := s.folders()
	for _, r := range kept {
		total += r.Bytes
	}
	for _, r := range kept {
		if total > s.MaxSize && r.Verdict == checkers.Pass {
			if err := os.RemoveAll(filepath.Join(s.Dir, r.Run)); err != nil {
				return err
			}
			total -= r.Bytes
		}
	}
	return nil
}
