package cluster

import (
	"context"
	"io"
	"io/fs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// WriteFile writes a file on the node, and makes any missing directories above
// it. Here and in the other methods, a relative path starts at Dir.
func (n *Node) WriteFile(ctx context.Context, path string, data []byte, mode fs.FileMode) error {
	return tell(ctx, n, wire.WriteFile, wire.File{Path: path, Data: data, Mode: mode})
}

// ReadFile reads a file of up to 256 MiB. For a missing one the error wraps fs.ErrNotExist.
func (n *Node) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return ask(ctx, n, wire.ReadFile, path)
}

// RemoveAll removes a path and all below it. A mount point is left, empty.
func (n *Node) RemoveAll(ctx context.Context, path string) error {
	return tell(ctx, n, wire.RemoveAll, path)
}

// MkdirAll makes a directory and any missing ones above it.
func (n *Node) MkdirAll(ctx context.Context, path string) error {
	return tell(ctx, n, wire.MkdirAll, path)
}

// Archive writes dir to w as a tar archive of its files, directories and symbolic links.
func (n *Node) Archive(ctx context.Context, dir string, w io.Writer) error {
	return converse(ctx, n, wire.Archive, dir, func(conn *wire.Conn) error {
		if _, err := io.Copy(w, wire.Body(conn)); err != nil {
			return err
		}
		return acknowledged(conn)
	})
}

// Extract unpacks a tar archive into dir, which is made if it is missing. Files
// that the archive does not name stay. No entry can reach outside dir.
func (n *Node) Extract(ctx context.Context, dir string, r io.Reader) error {
	return converse(ctx, n, wire.Extract, dir, func(conn *wire.Conn) error {
		err := wire.SendBody(conn, func(w io.Writer) error {
			_, err := io.Copy(w, r)
			return err
		})
		if err != nil {
			return err
		}
		return acknowledged(conn)
	})
}

// MachineID returns the content of the node's /etc/machine-id, which starts out random.
func (n *Node) MachineID(ctx context.Context) (string, error) {
	return ask(ctx, n, wire.MachineID, wire.None{})
}

// SetMachineID replaces the content of the node's /etc/machine-id.
func (n *Node) SetMachineID(ctx context.Context, id string) error {
	return tell(ctx, n, wire.SetMachineID, id)
}
