package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/sunder-harness/sunder/results"
)

// expand replaces each folder with the run folders in it. Only a folder with no
// run stands for Jepsen's histories, since a history.edn beside runs is an export of one.
func expand(args []string) ([]string, error) {
	var paths []string
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			paths = append(paths, arg)
			continue
		}
		folders, err := results.Find(arg)
		if err != nil {
			stored := storedHistories(arg)
			if len(stored) == 0 {
				return nil, fmt.Errorf("%w; nor was a history.edn of Jepsen's found", err)
			}
			paths = append(paths, stored...)
		}
		for _, f := range folders {
			paths = append(paths, f.Dir)
		}
	}
	return paths, nil
}

// storeFiles hold the history of a test in Jepsen's store, the most complete
// first. The last cannot be read, but gets an error that says what to do.
var storeFiles = []string{"history.edn", "history.edn.gz", "history.txt", "jepsen.log", "test.jepsen"}

// storedHistories returns one file for each of Jepsen's tests at or below a
// folder. It follows no link, so a store's "latest" does not count twice.
func storedHistories(dir string) []string {
	var files []string
	tree, tests := os.DirFS(dir), map[string]bool{}
	// The walk cannot fail, since folders that may not be read are passed over.
	_ = fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() {
			return nil
		}
		// A test repeats its history there, key by key.
		if d.Name() == "independent" && tests[path.Dir(name)] {
			return fs.SkipDir
		}
		for _, file := range storeFiles {
			if info, err := fs.Stat(tree, path.Join(name, file)); err == nil && info.Mode().IsRegular() {
				files, tests[name] = append(files, filepath.Join(dir, name, file)), true
				break
			}
		}
		return nil
	})
	return files
}
