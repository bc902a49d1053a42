// Package trust remembers which saved systems this user has run.
//
// A run folder may come from anyone, and its system file and its exec steps name programs to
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
func Grant(dir string) error { return grant(markOf(dir)) }

// Granted reports whether Grant has seen the very files that dir holds.
func Granted(dir string) bool { return granted(markOf(dir)) }

// GrantCommand notes that a step's command was run at the user's wish.
func GrantCommand(words []string) error { return grant(markOfCommand(words)) }

// GrantedCommand reports whether GrantCommand has seen this very command.
func GrantedCommand(words []string) bool { return granted(markOfCommand(words)) }

func grant(mark string, err error) error {
	if err == nil {
		err = os.MkdirAll(filepath.Dir(mark), 0o700)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(mark, nil, 0o600)
}

func granted(mark string, err error) bool {
	if err == nil {
		_, err = os.Stat(mark)
	}
	return err == nil
}

func markOfCommand(words []string) (string, error) {
	digest := sha256.Sum256(fmt.Appendf(nil, "command %q", words))
	return markFor(digest[:])
}

func markFor(digest []byte) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "sunder", "trusted", fmt.Sprintf("%x", digest)), err
}

func markOf(dir string) (string, error) {
	digest, files := sha256.New(), os.DirFS(dir)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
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
	if err != nil {
		return "", err
	}
	return markFor(digest.Sum(nil))
}
