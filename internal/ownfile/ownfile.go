// Package ownfile tells the files that sunder wrote from a user's files of the same name.
package ownfile

import (
	"fmt"
	"io"
	"os"
	"regexp"
)

// topSize is how much of a file is searched for its mark.
const topSize = 64 << 10

// Kind is a kind of file that sunder writes.
type Kind struct {
	// What follows "is not", as in "a page that sunder drew".
	What string
	// Mark matches near the top of every such file.
	Mark *regexp.Regexp
}

// Page is a report or an index.
var Page = Kind{"a page that sunder drew", regexp.MustCompile(` · sunder</title>`)}

// MayReplace refuses a path that holds anything but an empty file or one of this kind.
func (k Kind) MayReplace(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // nothing is there, or writing will say what is wrong
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		top, err := io.ReadAll(io.LimitReader(file, topSize))
		if err != nil || len(top) == 0 || k.Mark.Match(top) {
			return err
		}
	}
	return fmt.Errorf("%s is not %s, and will not be replaced", path, k.What)
}
