// Package bundle packs programs so that they run in any container.
//
// A dynamically linked program needs the loader and libraries of the machine
// that it came from, while an empty image has none and a musl image has others.
// A bundle carries them in a private directory and points the program's copy at
// it. The image's own libc is untouched, no wrapper or environment variable is
// involved, and a program that executes itself again still works. Libraries that
// a program opens at run time are not brought.
package bundle

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/sunder-harness/sunder/internal/relink"
)

// Bundle is a set of files by their paths in a container. The zero value is empty.
type Bundle struct {
	files []file
}

// A file is source with head written over its start and tail appended. Any of
// the three may be empty.
type file struct {
	name       string
	mode       int64
	source     string
	head, tail []byte
}

// AddText adds a file with the given content.
func (b *Bundle) AddText(name, content string) {
	b.files = append(b.files, file{name: name, mode: 0o644, head: []byte(content)})
}

// BinDir is the directory that AddProgram puts programs in.
func BinDir(root string) string { return path.Join(root, "bin") }

// AddProgram adds the executable at source as BinDir(root)/name, and what it
// needs elsewhere under root. A static program is copied unchanged, and so is a
// script, whose interpreter the image must have.
func (b *Bundle) AddProgram(ctx context.Context, root, name, source string) error {
	if name != path.Base(name) || name == "." || name == ".." || name == "/" {
		return fmt.Errorf("%q cannot be the name of a program", name)
	}
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	program := file{name: path.Join(BinDir(root), name), mode: 0o755, source: source}
	if isScript(f) {
		b.files = append(b.files, program)
		return nil
	}
	exe, err := elf.NewFile(f)
	if err != nil {
		return fmt.Errorf("%s is not a Linux executable: %w", source, err)
	}
	loader, err := loaderOf(exe)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if loader != "" {
		libs, err := libraries(ctx, loader, f)
		if err != nil {
			return err
		}
		dir := path.Join(root, "lib", name)
		to := relink.Links{Loader: path.Join(dir, "loader"), Dir: dir}
		b.files = append(b.files, file{name: to.Loader, mode: 0o755, source: loader})
		for _, lib := range libs {
			b.files = append(b.files, file{name: path.Join(dir, lib.name), mode: 0o755, source: lib.path})
			if !lib.onDemand {
				to.Needed = append(to.Needed, lib.name)
			}
		}
		program.head, program.tail, err = relink.Patch(f, exe, to)
		if err != nil {
			return fmt.Errorf("cannot give %s its own libraries: %w; use a static build", source, err)
		}
	}
	b.files = append(b.files, program)
	return nil
}

func isScript(f *os.File) bool {
	var head [2]byte
	_, err := f.ReadAt(head[:], 0)
	return err == nil && string(head[:]) == "#!"
}

// Digest identifies the content, in hexadecimal.
func (b *Bundle) Digest() (string, error) {
	h := sha256.New()
	if err := b.WriteTar(h, "/"); err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}

// WriteTar writes an archive to be unpacked in dir, which must contain all the
// files. The same content always gives the same bytes.
func (b *Bundle) WriteTar(w io.Writer, dir string) error {
	archive := tar.NewWriter(w)
	made := map[string]bool{}
	for _, f := range b.files {
		name := strings.TrimPrefix(strings.TrimPrefix(f.name, dir), "/")
		for i, c := range name {
			if parent := name[:i]; c == '/' && !made[parent] {
				made[parent] = true
				if err := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: parent + "/", Mode: 0o755}); err != nil {
					return err
				}
			}
		}
		if err := f.write(archive, name); err != nil {
			return fmt.Errorf("packing %s: %w", f.name, err)
		}
	}
	return archive.Close()
}

func (f file) write(archive *tar.Writer, name string) error {
	middle := io.NewSectionReader(strings.NewReader(""), 0, 0)
	head := int64(len(f.head))
	if f.source != "" {
		source, err := os.Open(f.source)
		if err != nil {
			return err
		}
		defer func() { _ = source.Close() }()
		info, err := source.Stat()
		if err != nil {
			return err
		}
		middle = io.NewSectionReader(source, head, info.Size()-head)
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: f.mode, Size: head + middle.Size() + int64(len(f.tail))}); err != nil {
		return err
	}
	if _, err := archive.Write(f.head); err != nil {
		return err
	}
	// Programs are tens of megabytes, and each write is a chunk on a socket.
	if _, err := io.CopyBuffer(archive, middle, make([]byte, 1<<20)); err != nil {
		return err
	}
	_, err := archive.Write(f.tail)
	return err
}
