package campaign

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
)

var sizeText = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?(?:([kmgt])(i?)b?|b)$`)

// ParseSize reads "500MB", "2 GiB" or "1.5G". A bare number is refused, since it
// is more often meant as megabytes than as bytes.
func ParseSize(text string) (int64, error) {
	match := sizeText.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size: write it like 500MB or 2GiB", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64) // the pattern lets only numbers through
	base := 1000.0
	if match[3] != "" {
		base = 1024
	}
	if match[2] != "" {
		for range 1 + strings.Index("kmgt", match[2]) {
			size *= base
		}
	}
	return int64(size), nil
}

func sizeOf(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			if info, err := d.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil // what cannot be read counts as empty
	})
	return size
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

// prune deletes the oldest passing runs until the rest fit. Any other run has
// something to explain, and stays whatever its size.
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
