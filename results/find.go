package results

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Find returns the run folders at or below each path, each once. A path may
// also be a history.jsonl. One that leads to no run is an error.
func Find(paths ...string) ([]Folder, error) {
	var found []Folder
	seen := map[string]bool{}
	for _, p := range paths {
		folders, err := findAt(p)
		if err != nil {
			return nil, err
		}
		for _, f := range folders {
			abs, err := filepath.Abs(f.Dir)
			if err != nil {
				return nil, err
			}
			if !seen[abs] {
				seen[abs], found = true, append(found, f)
			}
		}
	}
	return found, nil
}

func findAt(p string) ([]Folder, error) {
	if info, err := os.Stat(p); err != nil || !info.IsDir() {
		f, err := Open(p)
		return []Folder{f}, err
	}
	dirs, err := runDirs(os.DirFS(p))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p, err)
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("%s holds no run: no folder in it has a %s", p, historyFile)
	}
	folders := make([]Folder, len(dirs))
	for i, dir := range dirs {
		folders[i] = Folder{Dir: filepath.Join(p, filepath.FromSlash(dir))}
	}
	return folders, nil
}

// runDirs lists the run folders in a tree. It follows no symbolic link, and
// passes over subfolders that it may not read, such as lost+found.
func runDirs(tree fs.FS) ([]string, error) {
	var dirs []string
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err == nil && d.IsDir() && isFile(tree, path.Join(name, historyFile)):
			dirs = append(dirs, name)
			return fs.SkipDir
		}
		return nil
	})
	return dirs, err
}

func isFile(tree fs.FS, name string) bool {
	info, err := fs.Stat(tree, name)
	return err == nil && info.Mode().IsRegular()
}
