//go:build linux

package agent

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// holeSize is the grain at which zeros become holes in an extracted file.
const holeSize = 64 << 10

func (f files) serveArchive(conn *wire.Conn, dir string) {
	untilHangUp(conn)
	answer(conn, wire.None{}, wire.SendBody(conn, func(w io.Writer) error {
		dir, err := f.resolve(dir)
		if err != nil {
			return err
		}
		return archive(dir, w)
	}))
}

func (f files) serveExtract(conn *wire.Conn, dir string) {
	body := wire.Body(conn)
	dir, err := f.resolveWritable(dir)
	if err == nil {
		err = extract(dir, body)
		f.changed(dir)
	}
	// The caller listens only once it has sent everything.
	_, _ = io.Copy(io.Discard, body)
	answer(conn, wire.None{}, err)
}

// archive tolerates a running server, whose files may shrink or vanish under it.
func archive(dir string, w io.Writer) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer discard(root)
	out := tar.NewWriter(w)
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = archiveEntry(out, root, name)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("archive %s: %w", dir, err)
	}
	return out.Close()
}

func archiveEntry(out *tar.Writer, root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return out.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = root.Readlink(name)
		if err != nil {
			return err
		}
		return out.WriteHeader(header)
	case 0:
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer discard(file)
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		_, err = io.CopyN(out, io.MultiReader(file, endlessZeros{}), header.Size)
		return err
	}
	// A socket or a pipe means nothing without its process.
	return nil
}

type endlessZeros struct{}

func (endlessZeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func extract(dir string, r io.Reader) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer discard(root)
	in := tar.NewReader(r)
	for {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = extractEntry(root, header, in)
		}
		if err != nil {
			return fmt.Errorf("extract into %s: %w", dir, err)
		}
	}
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	name, mode := path.Clean(header.Name), header.FileInfo().Mode().Perm()
	if header.Typeflag == tar.TypeDir {
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
		// We must still be able to fill it.
		return root.Chmod(name, mode|0o700)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		if err := errors.Join(writeSparse(file, content, header.Size), file.Chmod(mode), file.Close()); err != nil {
			return err
		}
		return root.Chtimes(name, header.ModTime, header.ModTime)
	}
	return fmt.Errorf("%s is not a file, a directory or a symbolic link", header.Name)
}

func writeSparse(file *os.File, content io.Reader, size int64) error {
	buffer := make([]byte, min(size, holeSize))
	for offset := int64(0); offset < size; offset += holeSize {
		block := buffer[:min(size-offset, holeSize)]
		if _, err := io.ReadFull(content, block); err != nil {
			return err
		}
		if wire.IsZero(block) {
			continue
		}
		if _, err := file.WriteAt(block, offset); err != nil {
			return err
		}
	}
	return file.Truncate(size)
}
