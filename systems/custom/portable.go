package custom

import (
	"os"
	"path/filepath"
)

// Portable returns a function that copies the system in a file into a new folder,
// and returns the name of the copy. The copy says nothing of this machine, so it
// suits a controller elsewhere whose nodes already have their programs.
func Portable(path string) (save func(dir string) (string, error), err error) {
	d, err := load(path)
	if err != nil {
		return nil, err
	}
	if d.Driver != nil {
		return nil, d.errorAt("driver", "a system with a driver cannot be exported, since the driver needs this machine's programs and a user namespace: pass on the run folder, for sunder replay")
	}
	return func(dir string) (string, error) {
		name, err := d.save(dir)
		if err != nil {
			return "", err
		}
		return name, os.Remove(filepath.Join(dir, originFile))
	}, nil
}
