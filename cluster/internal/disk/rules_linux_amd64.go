package disk

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// rules lists the calls that are intercepted, by number.
func (d *Disk) rules() map[int32]rule {
	const toWrite = unix.O_WRONLY | unix.O_RDWR | unix.O_CREAT | unix.O_TRUNC
	naming := rule{handle: d.onNaming}
	return map[int32]rule{
		unix.SYS_FSYNC:     {handle: d.onFsync},
		unix.SYS_FDATASYNC: {handle: d.onFsync},
		unix.SYS_MSYNC:     {handle: d.onMsync, arg: 2, anyOf: unix.MS_SYNC},
		unix.SYS_SYNC:      {handle: d.onSync},
		unix.SYS_SYNCFS:    {handle: d.onSync},

		unix.SYS_OPENAT: {handle: func(c *call) { d.onOpen(c, c.args[0], c.args[1], c.args[2]) }, arg: 2, anyOf: toWrite},
		unix.SYS_OPEN:   {handle: func(c *call) { d.onOpen(c, workingDir, c.args[0], c.args[1]) }, arg: 1, anyOf: toWrite},
		unix.SYS_CREAT:  {handle: func(c *call) { d.onOpen(c, workingDir, c.args[0], unix.O_CREAT) }},
		// Like an open, it may change any part of the file that it names.
		unix.SYS_TRUNCATE: {handle: func(c *call) { d.onOpen(c, workingDir, c.args[0], 0) }},

		unix.SYS_LSEEK:           {handle: d.onSeek},
		unix.SYS_PWRITE64:        {handle: func(c *call) { d.onWrite(c, c.args[0], spanOf(c.args[3], c.args[2])) }},
		unix.SYS_PWRITEV:         {handle: func(c *call) { d.onVectorWrite(c, 0) }},
		unix.SYS_PWRITEV2:        {handle: func(c *call) { d.onVectorWrite(c, c.args[5]) }},
		unix.SYS_FTRUNCATE:       {handle: func(c *call) { d.onWrite(c, c.args[0], spanOf(c.args[1], endless)) }},
		unix.SYS_FALLOCATE:       {handle: func(c *call) { d.onWrite(c, c.args[0], spanOf(c.args[2], endless)) }},
		unix.SYS_COPY_FILE_RANGE: {handle: func(c *call) { d.onWrite(c, c.args[2], everything) }},
		// With no offset it writes as a plain write does.
		unix.SYS_SPLICE:   {handle: func(c *call) { d.onWrite(c, c.args[2], everything) }, arg: 3, anyOf: ^uint32(0)},
		unix.SYS_MMAP:     {handle: d.onMap, arg: 3, anyOf: unix.MAP_SHARED},
		unix.SYS_MPROTECT: {handle: d.onProtect, arg: 2, anyOf: unix.PROT_WRITE},

		// dup3 is left out: Go calls it between fork and exec, when the agent may be unable to answer.
		unix.SYS_DUP: {handle: d.onDuplicate}, unix.SYS_DUP2: {handle: d.onDuplicate},
		unix.SYS_FCNTL: {handle: d.onDuplicate, arg: 1, oneOf: []uint32{unix.F_DUPFD, unix.F_DUPFD_CLOEXEC}},

		unix.SYS_RENAME: naming, unix.SYS_RENAMEAT: naming, unix.SYS_RENAMEAT2: naming,
		unix.SYS_LINK: naming, unix.SYS_LINKAT: naming, unix.SYS_SYMLINK: naming, unix.SYS_SYMLINKAT: naming,
		unix.SYS_UNLINK: naming, unix.SYS_UNLINKAT: naming, unix.SYS_MKNOD: naming, unix.SYS_MKNODAT: naming,
		unix.SYS_MKDIR: naming, unix.SYS_MKDIRAT: naming, unix.SYS_RMDIR: naming,

		// What these do cannot be seen from their arguments. Programs expect kernels without them.
		unix.SYS_IO_SETUP: {}, unix.SYS_IO_URING_SETUP: {}, unix.SYS_OPENAT2: {},
	}
}
