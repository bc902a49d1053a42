//go:build linux

package clustertest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/nftables"

	"github.com/sunder-harness/sunder/cluster"
)

const (
	puppetVariable = "SUNDER_TEST_PUPPET"
	puppetProgram  = "puppet"
	// lifetime ends a puppet that a broken runtime has left behind.
	lifetime = 10 * time.Minute
)

// The test binary becomes a puppet here, so that a TestMain need know nothing of it.
func init() {
	if os.Getenv(puppetVariable) == "" {
		return
	}
	time.AfterFunc(lifetime, func() { os.Exit(1) })
	if err := roles[os.Args[1]](os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// puppet describes a process that plays one of the roles.
func puppet(name, role string, args ...string) cluster.Process {
	return cluster.Process{Name: name, Path: puppetProgram, Args: append([]string{role}, args...), Env: []string{puppetVariable + "=1"}}
}

var roles = map[string]func(args []string) error{
	"exit": sayAndExit, "idle": idle, "env": printEnvironment, "count": count, "blob": blob, "flood": flood,
	"parent": parent, "daemonize": daemonize, "activated": activated,
	"session": session, "detach": detach, "reset-limits": resetLimits, "nest": nest, "breed": breed, "linger": linger,
	"kill-role": killRole, "running": countRunning,
	"serve": serve, "talk": talk, "chatter": chatter, "datagram": datagram, "sabotage": sabotage, "wall": wall,
	"pulse": pulse, "sink": sink, "pour": pour, "time": tellTime, "spin": spin, "scribble": scribble,
	"subject": subject, "work": workOnce, "traced": countTraced, "journal": journal, "jot": jot, "resolve": resolve, "introduce": introduce,
}

func number(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil {
		panic(err)
	}
	return n
}

// sayAndExit takes a code, and what to write to standard output and error.
func sayAndExit(args []string) error {
	fmt.Print(args[1])
	fmt.Fprint(os.Stderr, args[2])
	os.Exit(number(args[0]))
	return nil
}

func idle([]string) error {
	fmt.Println("ready")
	time.Sleep(lifetime)
	return nil
}

func printEnvironment([]string) error {
	dir, err := os.Getwd()
	fmt.Printf("dir %s\n%s\n", dir, strings.Join(os.Environ(), "\n"))
	return err
}

// count prints "line 0", "line 1" and so on.
func count(args []string) error {
	out := bufio.NewWriter(os.Stdout)
	for i := range number(args[0]) {
		fmt.Fprintln(out, "line", i)
	}
	return out.Flush()
}

// blob prints so many MiB without a newline.
func blob(args []string) error {
	mebibyte := strings.Repeat("x", 1<<20)
	for range number(args[0]) {
		fmt.Print(mebibyte)
	}
	return nil
}

func flood([]string) error {
	lines := strings.Repeat("flood\n", 1000)
	for {
		fmt.Print(lines)
	}
}

func startCopy(attr *syscall.SysProcAttr, args []string) error {
	cmd := exec.Command(puppetProgram, args...)
	cmd.Stdout, cmd.SysProcAttr = os.Stdout, attr
	return cmd.Start()
}

// parent has a child play the role that its arguments name.
func parent(args []string) error {
	if err := startCopy(nil, args); err != nil {
		return err
	}
	time.Sleep(lifetime)
	return nil
}

// daemonize exits, and leaves its output to a child in another session.
func daemonize([]string) error {
	fmt.Println("leaving")
	return detach([]string{"idle"})
}

func activated([]string) error {
	if os.Getenv("LISTEN_FDS") != "1" || os.Getenv("LISTEN_PID") != strconv.Itoa(os.Getpid()) {
		return fmt.Errorf("process %d was not activated: %q", os.Getpid(), os.Environ())
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		return err
	}
	go accept(listener, echo)
	return idle(nil)
}

// serve echoes TCP and UDP on each of the ports, and prints each datagram.
func serve(ports []string) error {
	for _, port := range ports {
		listener, err := net.Listen("tcp4", ":"+port)
		if err != nil {
			return err
		}
		socket, err := net.ListenPacket("udp4", ":"+port)
		if err != nil {
			return err
		}
		go accept(listener, echo)
		go func() {
			for buffer := make([]byte, 1500); ; {
				n, from, err := socket.ReadFrom(buffer)
				if err != nil {
					return
				}
				fmt.Printf("datagram %s\n", buffer[:n])
				_, _ = socket.WriteTo(buffer[:n], from)
			}
		}()
	}
	return idle(nil)
}

// talk echoes TCP on a port, but first prints more than any queue holds.
func talk(args []string) error {
	listener, err := net.Listen("tcp4", ":"+args[0])
	if err != nil {
		return err
	}
	go accept(listener, func(conn net.Conn) {
		_ = blob([]string{"16"})
		echo(conn)
	})
	return idle(nil)
}

func accept(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer discard(conn)
			handle(conn)
		}()
	}
}

func echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }

// chatter writes to one connection until that fails. It takes "listen" or "dial", and an address.
func chatter(args []string) error {
	conn, err := meet(args[0], args[1])
	if err != nil {
		return err
	}
	fmt.Println("connected")
	for err == nil {
		time.Sleep(10 * time.Millisecond)
		_, err = conn.Write([]byte("."))
	}
	fmt.Println(outcomeOf(err))
	return idle(nil)
}

func meet(how, address string) (net.Conn, error) {
	if how == "dial" {
		return net.Dial("tcp4", address)
	}
	listener, err := net.Listen("tcp4", address)
	if err != nil {
		return nil, err
	}
	fmt.Println("ready")
	return listener.Accept()
}

// datagram takes an address, a text and a time-out, and prints what came of sending the text.
func datagram(args []string) error {
	timeout, err := time.ParseDuration(args[2])
	if err != nil {
		return err
	}
	conn, err := net.Dial("udp4", args[0])
	if err != nil {
		return err
	}
	// It is sent again because the kernel rations its ICMP errors.
	for deadline := time.Now().Add(timeout); ; {
		_ = conn.SetReadDeadline(time.Now().Add(moment))
		_, err = conn.Write([]byte(args[1]))
		if err == nil {
			_, err = conn.Read(make([]byte, 1500))
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || time.Now().After(deadline) {
			fmt.Print(outcomeOf(err))
			return nil
		}
	}
}

// sabotage deletes the agent's rules behind its back.
func sabotage([]string) error {
	var conn nftables.Conn
	conn.DelTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "sunder"})
	return conn.Flush()
}

// wall drops all that arrives, in a table that the agent does not know.
func wall([]string) error {
	var conn nftables.Conn
	conn.AddChain(&nftables.Chain{
		Table: conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "wall"}),
		Name:  "input", Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookInput,
		Priority: nftables.ChainPriorityFilter, Policy: new(nftables.ChainPolicyDrop),
	})
	return conn.Flush()
}
