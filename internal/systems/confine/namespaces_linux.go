package confine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	// portsVariable marks the copy of this program that prepares a driver's namespace.
	portsVariable = "SUNDER_DRIVER_PORTS"
	// handBack is the descriptor on which that copy sends its listeners.
	handBack = 3
	// trial, in place of the ports, has it prepare the namespace and exit.
	trial = "trial"
)

// An unprivileged Go process cannot enter its child's namespaces, so a copy of
// it works inside and then becomes the driver. That happens here and not in
// main, so that any program that can load a system's file can run its driver.
func init() {
	ports, isCopy := os.LookupEnv(portsVariable)
	if !isCopy {
		return
	}
	err := prepareNetwork()
	if err == nil && ports == trial {
		os.Exit(0)
	}
	if err == nil {
		err = become(ports)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// asCopy turns a command into the copy of this program, in new namespaces.
func asCopy(cmd *exec.Cmd, ports string) *exec.Cmd {
	cmd.Path, cmd.Env = "/proc/self/exe", append(cmd.Env, portsVariable+"="+ports)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		// As the first process of a namespace, it takes all that it started with it.
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		// An interrupt at the terminal is for the controller to handle.
		Setsid: true,
	}
	return cmd
}

// tryNamespaces goes as far as to use one, since AppArmor lets it be made and then denies its capabilities.
func tryNamespaces() error {
	said, err := asCopy(&exec.Cmd{Env: os.Environ()}, trial).CombinedOutput()
	if err != nil && len(said) > 0 {
		return errors.New(string(bytes.TrimSpace(said)))
	}
	return err
}

func (c *carrier) startInNamespaces(cmd *exec.Cmd) error {
	listeners, queries, err := startCopy(c.ctx, cmd, c.Ports)
	if err != nil {
		return err
	}
	c.resolve(queries)
	for _, l := range listeners {
		c.relay(l, func(near net.Conn) netip.AddrPort {
			to := near.LocalAddr().(*net.TCPAddr).AddrPort()
			return netip.AddrPortFrom(to.Addr().Unmap(), to.Port())
		})
	}
	return nil
}

// startCopy starts the command in a network of its own, and returns a
// listener for each port, at which its connections to any address arrive, and the socket of its DNS queries.
// After an error the command has been reaped.
func startCopy(ctx context.Context, cmd *exec.Cmd, ports []uint16) (listeners []net.Listener, resolver net.PacketConn, err error) {
	ports = slices.Compact(slices.Sorted(slices.Values(ports)))
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "listeners"), os.NewFile(uintptr(pair[1]), "listeners")
	defer discard(ours)
	list, _ := json.Marshal(ports) // plain data cannot fail
	cmd.ExtraFiles = []*os.File{theirs}
	err = asCopy(cmd, string(list)).Start()
	if discard(theirs); err != nil {
		return nil, nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })()
	resolver, err = receive(pair[0], net.FilePacketConn)
	for i := 0; err == nil && i < len(ports); i++ {
		var l net.Listener
		l, err = receive(pair[0], net.FileListener)
		if err == nil {
			listeners = append(listeners, l)
		}
	}
	if err == nil {
		return listeners, resolver, nil
	}
	for _, l := range listeners {
		discard(l)
	}
	if resolver != nil {
		discard(resolver)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait() // its standard error says why
	return nil, nil, err
}

func receive[T any](socket int, adopt func(*os.File) (T, error)) (none T, _ error) {
	control := make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if errors.Is(err, unix.EINTR) {
		return receive(socket, adopt)
	}
	if err != nil {
		return none, os.NewSyscallError("recvmsg", err)
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil || len(messages) != 1 {
		return none, errors.New("it did not come up")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return none, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "listener")
	defer discard(file)
	return adopt(file)
}

// prepareNetwork makes every address local.
func prepareNetwork() error {
	lo, err := netlink.LinkByName("lo")
	if err == nil {
		err = netlink.LinkSetUp(lo)
	}
	if err == nil {
		err = netlink.RouteAdd(&netlink.Route{
			LinkIndex: lo.Attrs().Index, Dst: &net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)},
			Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL, Scope: netlink.SCOPE_HOST,
		})
	}
	if err != nil {
		return fmt.Errorf("make the driver's network: %w", err)
	}
	if err := askOnlyLoopback(); err != nil {
		return fmt.Errorf("make the driver's resolver: %w", err)
	}
	return nil
}

// become hands the listeners back, and executes the driver. It returns only with an error.
func become(list string) error {
	var ports []uint16
	if err := errors.Join(json.Unmarshal([]byte(list), &ports), os.Unsetenv(portsVariable)); err != nil {
		return err
	}
	path, err := exec.LookPath(os.Args[0])
	if err != nil {
		return err
	}
	if err := offer(net.ListenUDP("udp4", &net.UDPAddr{IP: loopback[:], Port: dnsPort})); err != nil {
		return fmt.Errorf("make the driver's resolver: %w", err)
	}
	for _, port := range ports {
		if err := offer(net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.IPv4Unspecified(), port)))); err != nil {
			return err
		}
	}
	unix.CloseOnExec(handBack)
	return fmt.Errorf("execute %s: %w", path, unix.Exec(path, os.Args, os.Environ()))
}

// askOnlyLoopback hides the machine's own ways to resolve a name, of which some go
// through a daemon's socket and so would leave the namespace.
func askOnlyLoopback() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("mount", err)
	}
	for path, content := range map[string]string{
		"/etc/resolv.conf":     "nameserver 127.0.0.1\n",
		"/etc/hosts":           "127.0.0.1 localhost\n",
		"/etc/nsswitch.conf":   "hosts: files dns\n",
		"/var/run/nscd/socket": "",
	} {
		if err := cover(path, content); err != nil {
			return err
		}
	}
	return nil
}

// cover mounts a text over a file, if that exists.
func cover(path, content string) error {
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	f, err := os.CreateTemp("", "sunder-driver-")
	if err != nil {
		return err
	}
	_, err = f.WriteString(content)
	return errors.Join(err, f.Close(), os.NewSyscallError("mount "+path, unix.Mount(f.Name(), path, "", unix.MS_BIND, "")), os.Remove(f.Name()))
}

type socket interface {
	io.Closer
	File() (*os.File, error)
}

// offer hands back the result of a call that opens a socket.
func offer(l socket, err error) error {
	if err != nil {
		return err
	}
	defer discard(l)
	file, err := l.File()
	if err != nil {
		return err
	}
	defer discard(file)
	return os.NewSyscallError("sendmsg", unix.Sendmsg(handBack, []byte{0}, unix.UnixRights(int(file.Fd())), nil, 0))
}
