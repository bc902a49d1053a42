package disk

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"golang.org/x/sys/unix"
)

// pageSize is the unit in which a write is torn.
const pageSize = 4096

// endless is a length beyond that of any file, and small enough to add to an offset.
const endless = math.MaxInt64 / 4

// span is a range of a file's bytes, without the byte at to.
type span struct{ from, to int64 }

var everything = span{0, endless}

// spanOf takes a call's arguments. An offset of -1 means the descriptor's own, which is followed anyway.
func spanOf(offset, length uint64) span {
	from := int64(min(offset, endless))
	return span{from, from + int64(min(length, endless))}
}

// content is what the disk holds of a regular file.
type content struct {
	size int64
	// pages leaves out those that are all zeros. The bytes beyond size are zeros.
	pages map[int64]*[pageSize]byte
}

var zeros [pageSize]byte

func (c *content) page(index int64) []byte {
	if p := c.pages[index]; p != nil {
		return p[:]
	}
	return zeros[:]
}

func (c *content) setPage(index int64, data []byte) {
	switch p := c.pages[index]; {
	case bytes.Equal(data, zeros[:]):
		delete(c.pages, index)
	case p != nil:
		copy(p[:], data)
	case c.pages == nil:
		c.pages = map[int64]*[pageSize]byte{index: new([pageSize]byte(data))}
	default:
		c.pages[index] = new([pageSize]byte(data))
	}
}

func (c *content) resize(size int64) {
	if size < c.size {
		maps.DeleteFunc(c.pages, func(index int64, _ *[pageSize]byte) bool { return index*pageSize >= size })
	}
	if p := c.pages[size/pageSize]; p != nil {
		clear(p[size%pageSize:])
	}
	c.size = size
}

func (n *inode) liveSize() (int64, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(n.live.Fd()), &stat)
	return stat.Size, err
}

// commit copies parts of the real file to the shadow, and whatever it has grown by.
func (n *inode) commit(changes []span) error {
	size, err := n.liveSize()
	if err != nil {
		return err
	}
	for _, s := range append(changes, span{n.size, size}) {
		if err := n.differences(span{s.from, min(s.to, size)}, n.setPage); err != nil {
			return err
		}
	}
	// A truncation that was under way has been read as zeros, which the file never held.
	after, err := n.liveSize()
	if err == nil {
		n.resize(min(size, after))
	}
	return err
}

// chunk is how much is read at once. A span that is no longer is not searched for holes.
const chunk = 16 * pageSize

// differences calls found, in order, with each page in a span that the real file has otherwise than the shadow.
func (n *inode) differences(s span, found func(index int64, live []byte)) error {
	if s.to <= s.from {
		return nil
	}
	var buffer [chunk]byte
	at, end := s.from/pageSize*pageSize, (s.to+pageSize-1)/pageSize*pageSize
	for at < end {
		if end-at > chunk {
			data := min(n.nextData(at), end)
			for _, index := range n.pagesIn(span{at, data}) {
				found(index, zeros[:])
			}
			at = data
		}
		part := buffer[:min(chunk, end-at)]
		read, err := n.live.ReadAt(part, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		clear(part[read:])
		for live := range slices.Chunk(part, pageSize) {
			if !bytes.Equal(live, n.page(at/pageSize)) {
				found(at/pageSize, live)
			}
			at += pageSize
		}
	}
	return nil
}

// nextData returns the start of the first page, from an offset on, that is not in a hole.
func (n *inode) nextData(offset int64) int64 {
	data, err := n.live.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return endless
	case err != nil:
		return offset
	}
	return data / pageSize * pageSize
}

// pagesIn lists the shadow's pages in a span of whole pages.
func (c *content) pagesIn(s span) (indexes []int64) {
	if s.from >= min(s.to, c.size) {
		return nil
	}
	for index := range c.pages {
		if s.from <= index*pageSize && index*pageSize < s.to {
			indexes = append(indexes, index)
		}
	}
	slices.Sort(indexes)
	return indexes
}
