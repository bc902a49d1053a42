package results

import (
	"os"

	"github.com/gofrs/flock"
)

// Hold marks the run as going on, until release is called or the process dies.
// On a file system without locks it does nothing.
func (f Folder) Hold() (release func()) {
	lock := f.lock()
	_ = lock.Lock()
	return func() { _ = lock.Close() }
}

// Held tells a run that is going on from one whose controller died. Neither has a result.
func (f Folder) Held() bool {
	lock := f.lock()
	defer func() { _ = lock.Close() }()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func (f Folder) lock() *flock.Flock { return flock.New(f.Dir, flock.SetFlag(os.O_RDONLY)) }
