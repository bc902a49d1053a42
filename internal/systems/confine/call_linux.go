package confine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// addressArg is the position of the address among the arguments of sendto and recvfrom.
const addressArg = 4

// call is struct seccomp_notif. The first argument of every reported call is a socket.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      [12]byte
	args   [6]uint64
}

// answer is struct seccomp_notif_resp.
type answer struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// proceed has the kernel carry the call out.
var proceed = answer{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// returning ends the call with a value, or with the error if there is one.
func returning(value int, err error) answer {
	if err == nil {
		return answer{value: int64(value)}
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return answer{errno: -int32(cmp.Or(errno, unix.EIO))}
}

// borrow returns a descriptor of our own for one of the process that a thread belongs to.
func borrow(thread, fd int) (int, error) {
	proc, err := procfs.NewProc(thread)
	if err != nil {
		return 0, err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return 0, err
	}
	process, err := unix.PidfdOpen(status.TGID, 0)
	if err != nil {
		return 0, os.NewSyscallError("pidfd_open", err)
	}
	defer func() { _ = unix.Close(process) }()
	borrowed, err := unix.PidfdGetfd(process, fd, 0)
	return borrowed, os.NewSyscallError("pidfd_getfd", err)
}

// withSocket answers the call by working on its socket.
func (c *call) withSocket(work func(socket int) answer) answer {
	socket, err := borrow(int(c.thread), int(c.args[0]))
	if err != nil {
		return returning(0, err)
	}
	defer func() { _ = unix.Close(socket) }()
	return work(socket)
}

// transfer moves bytes from or to the caller's memory.
func (c *call) transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), data []byte, at uint64) error {
	if len(data) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(len(data))
	n, err := move(int(c.thread), local, []unix.RemoteIovec{{Base: uintptr(at), Len: len(data)}}, 0)
	if err == nil && n < len(data) {
		return unix.EFAULT
	}
	return err
}

func (c *call) read(at uint64, length int) ([]byte, error) {
	data := make([]byte, length)
	return data, c.transfer(unix.ProcessVMReadv, data, at)
}

func (c *call) write(at uint64, data []byte) error { return c.transfer(unix.ProcessVMWritev, data, at) }

// sockaddr is a struct sockaddr of any family.
type sockaddr []byte

func (c *call) readAddress(at, length uint64) (sockaddr, error) {
	if at == 0 {
		return nil, nil
	}
	return c.read(at, int(min(uint32(length), unix.SizeofSockaddrAny)))
}

func (s sockaddr) family() uint16 {
	if len(s) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(s)
}

// inet is not valid unless the address is IPv4.
func (s sockaddr) inet() netip.AddrPort {
	if len(s) < unix.SizeofSockaddrInet4 || s.family() != unix.AF_INET {
		return netip.AddrPort{}
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(s[4:])), binary.BigEndian.Uint16(s[2:]))
}

// writeAddress fills in a call's address, as far as it has room, and the length beside it.
func (c *call) writeAddress(at, lengthAt uint64, addr netip.AddrPort) error {
	room, err := c.read(lengthAt, 4)
	if err != nil {
		return err
	}
	s := make(sockaddr, unix.SizeofSockaddrInet4)
	binary.NativeEndian.PutUint16(s, unix.AF_INET)
	binary.BigEndian.PutUint16(s[2:], addr.Port())
	copy(s[4:], addr.Addr().AsSlice())
	return cmp.Or(
		c.write(at, s[:min(uint32(len(s)), binary.NativeEndian.Uint32(room))]),
		c.write(lengthAt, binary.NativeEndian.AppendUint32(nil, uint32(len(s)))))
}
