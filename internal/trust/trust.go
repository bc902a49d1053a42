// Package trust remembers which saved systems this user has run.
//
// A run folder may come from anyone, and the system file in it names programs to
// execute. Commands that are handed a folder run it only if it is known here.
package trust

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Grant notes that the files in dir were run at the user's wish.
func Grant(dir string) error {
	mark, err := markOf(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(mark), 0o700); err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

// Granted reports whether Grant has seen the very files that dir holds.
func Granted(dir string) bool {
	mark, err := markOf(dir)
	if err == nil {
		_, err = os.Stat(mark)
	}
	return err == nil
}

func markOf(dir string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest, files := sha256.New(), os.DirFS(dir)
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() {
			return fmt.Errorf("%s is not a regular file", name)
		}
		content, err := fs.ReadFile(files, name)
		fmt.Fprintf(digest, "%q %x\n", name, sha256.Sum256(content))
		return err
	})
	return filepath.Join(cache, "sunder", "trusted", fmt.Sprintf("%x", digest.Sum(nil))), err
}
