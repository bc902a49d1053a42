package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// titleEnd is near the top of every page that sunder draws.
const titleEnd = " · sunder</title>"

// mayDrawOver refuses a path that holds anything but an empty file or an earlier page.
func mayDrawOver(path string) error {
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
		top, err := io.ReadAll(io.LimitReader(file, 16<<10))
		if err != nil || len(top) == 0 || bytes.Contains(top, []byte(titleEnd)) {
			return err
		}
	}
	return fmt.Errorf("%s is not a page that sunder drew, and will not be replaced", path)
}
