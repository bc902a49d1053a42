package disk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// rule says what happens at one system call. With no handler the call fails with ENOSYS.
type rule struct {
	handle func(*call)
	// anyOf, if not 0, narrows the rule to calls that have one of these bits in the argument arg.
	arg, anyOf uint32
	// oneOf, if not empty, narrows it to calls in which that argument has one of these values.
	oneOf []uint32
}

// workingDir is AT_FDCWD as a call's argument holds it.
const workingDir = 1<<32 + unix.AT_FDCWD

// unfinishedCall has been let through, and may not have taken effect yet.
type unfinishedCall struct {
	number int32
	note   func()
}

func (d *Disk) handle(c *call) {
	d.mu.Lock()
	if previous, ok := d.unfinished[c.thread]; ok {
		previous.note()
		delete(d.unfinished, c.thread)
	}
	if c.arch == nativeArch {
		d.handlers[c.number].handle(c)
	} else {
		d.noteBlind(errors.New("a process is a 32-bit program"))
	}
	d.mu.Unlock()
	if !c.held {
		c.proceed()
	}
}

// expect arranges for a call's effect to be noted, at least once after it has happened.
func (d *Disk) expect(c *call, note func()) { d.unfinished[c.thread] = unfinishedCall{c.number, note} }

// noteUnfinished notes the effects of the calls that may have happened since it last did.
func (d *Disk) noteUnfinished() {
	for thread, c := range d.unfinished {
		if hasLeft(thread, c.number) {
			delete(d.unfinished, thread)
		}
		c.note()
	}
}

// hasLeft reports whether a thread has ended, or sleeps somewhere else than in a call with this number.
func hasLeft(thread uint32, number int32) bool {
	state, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", thread))
	if err != nil {
		return isGone(err)
	}
	first, _, _ := strings.Cut(string(state), " ")
	now, err := strconv.Atoi(first)
	return err == nil && now != int(number)
}

func isGone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) }

// checkAccess notes that the agent may not look into a process. Other errors mean that the call will fail too.
func (d *Disk) checkAccess(c *call, err error) {
	if errors.Is(err, fs.ErrPermission) && c.waiting() {
		d.noteBlind(fmt.Errorf("a process runs as a user whose files the agent may not see: %w", err))
	}
}

func descriptorPath(thread uint32, fd uint64) string {
	return fmt.Sprintf("/proc/%d/fd/%d", thread, int32(fd))
}

// inodeOf returns what a descriptor of the caller refers to, or nil if that is not on this disk.
func (d *Disk) inodeOf(c *call, fd uint64) *inode {
	path := descriptorPath(c.thread, fd)
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		d.checkAccess(c, err)
		return nil
	}
	return d.inodeWith(path, &stat)
}

// read fills a buffer from the caller's memory, as far as that is mapped.
func (d *Disk) read(c *call, address uint64, buffer []byte) []byte {
	// Docker's default profile may forbid process_vm_readv.
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", c.thread))
	if err != nil {
		d.checkAccess(c, err)
		return nil
	}
	defer discard(memory)
	n, _ := memory.ReadAt(buffer, int64(address))
	return buffer[:n]
}

func (d *Disk) onOpen(c *call, dir, address, flags uint64) {
	name, _, _ := bytes.Cut(d.read(c, address, make([]byte, unix.PathMax)), []byte{0})
	link := descriptorPath(c.thread, dir)
	switch {
	case bytes.HasPrefix(name, []byte("/")):
		link = fmt.Sprintf("/proc/%d/root", c.thread)
	case int32(dir) == unix.AT_FDCWD:
		link = fmt.Sprintf("/proc/%d/cwd", c.thread)
	}
	base, err := os.Readlink(link)
	d.checkAccess(c, err)
	// A path is not cleaned, since ".." follows symbolic links.
	path := base + "/" + string(name)
	if own, ok := bytes.CutPrefix(name, []byte("/proc/self/")); ok {
		path = fmt.Sprintf("/proc/%d/%s", c.thread, own)
	}
	// Looking now finds a file that exists, and looking afterwards finds one that the call creates.
	before := d.inodeAt(path)
	d.expect(c, func() {
		after := d.inodeAt(path)
		d.namesChanged = d.namesChanged || after != before
		for _, n := range []*inode{before, after} {
			if n != nil {
				n.followed = false
				n.writesThrough = n.writesThrough || flags&unix.O_DSYNC != 0
			}
		}
	})
}

func (d *Disk) onNaming(c *call) {
	// An open that is not yet noted must find its file under the name that it used.
	d.noteUnfinished()
	d.expect(c, func() { d.namesChanged = true })
}

func (d *Disk) onWrite(c *call, fd uint64, written span) {
	if n := d.inodeOf(c, fd); n != nil {
		d.expect(c, func() { n.noteWrite(written) })
	}
}

// mostVectors is IOV_MAX.
const mostVectors = 1024

func (d *Disk) onVectorWrite(c *call, flags uint64) {
	n := d.inodeOf(c, c.args[0])
	if n == nil {
		return
	}
	length := uint64(endless)
	if count := c.args[2]; count > 0 && count <= mostVectors {
		length = 0
		for vectors := d.read(c, c.args[1], make([]byte, count*unix.SizeofIovec)); len(vectors) >= unix.SizeofIovec; vectors = vectors[unix.SizeofIovec:] {
			length += binary.NativeEndian.Uint64(vectors[8:])
		}
	}
	d.expect(c, func() {
		n.noteWrite(spanOf(c.args[3], length))
		n.writesThrough = n.writesThrough || flags&(unix.RWF_DSYNC|unix.RWF_SYNC) != 0
	})
}

func (d *Disk) onSeek(c *call) {
	offset, whence := int64(c.args[1]), int(c.args[2])
	if offset == 0 && whence == io.SeekCurrent {
		return
	}
	if n := d.inodeOf(c, c.args[0]); n != nil && !n.noteSeek(c.thread, int(int32(c.args[0])), offset, whence) {
		d.expect(c, func() { n.followed = false })
	}
}

// onDuplicate gives up the file's cursors, since the copy may take the number of one that has moved and been closed.
func (d *Disk) onDuplicate(c *call) {
	if n := d.inodeOf(c, c.args[0]); n != nil {
		d.expect(c, func() { n.followed = false })
	}
}

func (d *Disk) onMap(c *call) {
	if n := d.inodeOf(c, c.args[4]); n != nil {
		n.mapped = true
		n.mappedToWrite = n.mappedToWrite || c.args[2]&unix.PROT_WRITE != 0
	}
}

// onProtect assumes that the memory which becomes writable may be any mapped file's.
func (d *Disk) onProtect(*call) {
	for _, n := range d.inodes {
		n.mappedToWrite = n.mapped
	}
}

func (d *Disk) onFsync(c *call) {
	// If the agent cannot see the file, the faults still apply.
	if n := d.inodeOf(c, c.args[0]); n != nil || d.blind != nil {
		d.sync(c, func() {
			d.commitNames()
			if n != nil {
				d.commit(n)
			}
		})
	}
}

// onMsync takes the call for a sync of every mapped file.
func (d *Disk) onMsync(c *call) {
	d.sync(c, func() {
		d.commitNames()
		for _, n := range d.inodes {
			if n.mapped {
				d.commit(n)
			}
		}
	})
}

func (d *Disk) onSync(c *call) { d.sync(c, d.commitAll) }
