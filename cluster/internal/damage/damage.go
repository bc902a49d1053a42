// Package damage harms the files of a server that is not running.
//
// Servers set aside long runs of zeros for their logs. Harm to those would test
// nothing, so only what has been written counts: the bytes that are not zero.
package damage

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// Inflict does the damage, and reads it back. It returns no wound if no file has anything to harm.
func Inflict(d wire.Damage) ([]wire.Wound, error) {
	if _, err := path.Match(d.Pattern, ""); err != nil {
		return nil, fmt.Errorf("%q: %w", d.Pattern, err)
	}
	if (d.Truncate > 0) == (d.Flip > 0) {
		return nil, errors.New("damage must either truncate or flip")
	}
	root, err := os.OpenRoot(d.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	files, err := survey(root, d.Pattern)
	switch {
	case err != nil || len(files) == 0:
		return nil, err
	case d.Flip > 0:
		return flip(root, files, d.Flip, rand.New(rand.NewPCG(d.Seed, 0)))
	}
	newest := slices.MaxFunc(files, func(a, b file) int { return a.changed.Compare(b.changed) })
	length := max(0, newest.end-d.Truncate)
	return []wire.Wound{{File: newest.name, Offsets: []int64{length}}}, edit(root, newest.name, func(f *os.File) error { return truncate(f, length) })
}

// file is one with something written in it.
type file struct {
	name    string
	changed time.Time
	// written counts the bytes that are not zero, and end follows the last of them.
	written, end int64
}

func survey(root *os.Root, pattern string) (files []file, err error) {
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !endsLike(name, pattern) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		f := file{name: name, changed: info.ModTime()}
		err = scan(root, name, func(offset int64) { f.written, f.end = f.written+1, offset+1 })
		if f.written > 0 {
			files = append(files, f)
		}
		return err
	})
	return files, err
}

func endsLike(name, pattern string) bool {
	for more := true; more; _, name, more = strings.Cut(name, "/") {
		if ok, _ := path.Match(pattern, name); ok {
			return true
		}
	}
	return pattern == ""
}

// scan visits the offset of each byte that is not zero.
func scan(root *os.Root, name string, visit func(offset int64)) error {
	f, err := root.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	in, block := bufio.NewReaderSize(f, 1<<20), make([]byte, 4096)
	for start := int64(0); ; {
		n, err := in.Read(block)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !wire.IsZero(block[:n]) {
			for i, b := range block[:n] {
				if b != 0 {
					visit(start + int64(i))
				}
			}
		}
		start += int64(n)
	}
}

func edit(root *os.Root, name string, change func(*os.File) error) error {
	f, err := root.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(change(f), f.Close())
}

func truncate(f *os.File, length int64) error {
	if err := f.Truncate(length); err != nil {
		return err
	}
	info, err := f.Stat()
	if err == nil && info.Size() != length {
		err = fmt.Errorf("%s has %d bytes, and not %d", f.Name(), info.Size(), length)
	}
	return err
}

// flip inverts one bit in each of so many different bytes, or in all if there are fewer.
func flip(root *os.Root, files []file, count int, rng *rand.Rand) (wounds []wire.Wound, err error) {
	var total int64
	for _, f := range files {
		total += f.written
	}
	chosen := map[int64]bool{}
	for int64(len(chosen)) < min(int64(count), total) {
		chosen[rng.Int64N(total)] = true
	}
	var passed int64
	for _, f := range files {
		wound := wire.Wound{File: f.name}
		err := scan(root, f.name, func(offset int64) {
			if chosen[passed] {
				wound.Offsets = append(wound.Offsets, offset)
			}
			passed++
		})
		for _, offset := range wound.Offsets {
			err = errors.Join(err, edit(root, f.name, func(f *os.File) error { return invert(f, offset, 1<<rng.IntN(8)) }))
		}
		if err != nil {
			return nil, err
		}
		if len(wound.Offsets) > 0 {
			wounds = append(wounds, wound)
		}
	}
	return wounds, nil
}

func invert(f *os.File, offset int64, mask byte) error {
	var before, after [1]byte
	if _, err := f.ReadAt(before[:], offset); err != nil {
		return err
	}
	if _, err := f.WriteAt([]byte{before[0] ^ mask}, offset); err != nil {
		return err
	}
	_, err := f.ReadAt(after[:], offset)
	if err == nil && after[0] != before[0]^mask {
		err = fmt.Errorf("byte %d of %s did not change", offset, f.Name())
	}
	return err
}
