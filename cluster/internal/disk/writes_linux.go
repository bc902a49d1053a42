package disk

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// smallFile is the most pages that are quicker to compare than to follow.
	smallFile = 32
	// mostSpans bounds the memory for a file that is written to and never synced.
	mostSpans = 1 << 16
)

// writes is what is known of the changes to a file since its last sync.
type writes struct {
	// followed is set while every change lies in written, on the way of a cursor, or beyond the shadow's end.
	followed bool
	written  []span
	cursors  []*cursor

	mapped, mappedToWrite bool
	// writesThrough is set once the file has been written with O_DSYNC or the like. It then loses nothing.
	writesThrough bool
}

// cursor is a descriptor through which a process can write.
type cursor struct {
	process, fd int
	offset      int64
	// sought is where a seek goes, while the descriptor has not been seen to leave offset. Otherwise it is -1.
	sought int64
}

func (w *writes) noteWrite(s span) {
	w.followed = w.followed && len(w.written) < mostSpans
	if w.followed && s.from < s.to {
		w.written = append(w.written, s)
	}
}

// changes returns spans that cover every change since it was last called.
func (n *inode) changes(processes func() []int) []span {
	n.advance()
	changes := n.written
	n.written = nil
	if n.followed && !n.mappedToWrite {
		return changes
	}
	if len(n.pages) > smallFile && !n.mappedToWrite {
		n.cursors = n.findCursors(processes())
		// Finding none proves nothing: a process whose first thread has exited lists no descriptors.
		n.followed = len(n.cursors) > 0
	}
	return []span{everything}
}

// advance notes the way that each cursor has gone.
func (n *inode) advance() {
	for _, c := range n.cursors {
		if !n.followed {
			return
		}
		offset, ok := n.offsetOf(c.process, c.fd)
		n.followed = ok
		from := c.offset
		if c.sought >= 0 {
			from = c.sought
		}
		n.noteWrite(span{from, offset})
		if offset != c.offset {
			c.offset, c.sought = offset, -1
		}
	}
}

// noteSeek reports whether the file's changes can still be followed after the seek.
func (n *inode) noteSeek(thread uint32, fd int, offset int64, whence int) bool {
	if !n.followed {
		return false
	}
	if _, writable := n.offsetOf(int(thread), fd); !writable {
		return true
	}
	n.advance()
	i := slices.IndexFunc(n.cursors, func(c *cursor) bool {
		return c.fd == fd && unix.Access(fmt.Sprintf("/proc/%d/task/%d", c.process, thread), unix.F_OK) == nil
	})
	if i < 0 || whence != io.SeekStart && whence != io.SeekCurrent {
		return false
	}
	c := n.cursors[i]
	if whence == io.SeekCurrent {
		offset += c.offset
	}
	c.sought = offset
	return n.followed && offset >= 0
}

func (n *inode) findCursors(processes []int) (cursors []*cursor) {
	for _, process := range processes {
		// A process that has gone has none.
		entries, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", process))
		for _, e := range entries {
			fd, _ := strconv.Atoi(e.Name())
			if offset, ok := n.offsetOf(process, fd); ok {
				cursors = append(cursors, &cursor{process: process, fd: fd, offset: offset, sought: -1})
			}
		}
	}
	return cursors
}

// offsetOf returns where a descriptor is, if it is one that can write to this file.
func (n *inode) offsetOf(process, fd int) (offset int64, ok bool) {
	isThis := func() bool {
		var stat unix.Stat_t
		return unix.Stat(descriptorPath(uint32(process), uint64(fd)), &stat) == nil && keyOf(&stat) == n.key
	}
	info, err := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", process, fd))
	// The descriptor is identified last, since its number may be given to another file meanwhile.
	if err != nil || !isThis() {
		return 0, false
	}
	var flags int
	_, err = fmt.Sscanf(string(info), "pos: %d\nflags: %o", &offset, &flags)
	return offset, err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY
}
