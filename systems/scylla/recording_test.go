package scylla

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

const recordedVersion = "v5.2.0"

// recording is what one real node answered in one situation. It stands between
// the adapter and that node while it is made, and in for the node afterwards.
type recording struct {
	addr string
	live bool
	// hangUp, if set, is asked before a statement on the key "k" is answered whether to close the connection instead.
	hangUp func() bool

	mu sync.Mutex
	// answers holds each request's answers in order. The last one repeats.
	answers map[string][]string
	asked   map[string]int
}

func recordingFile(name string) string { return filepath.Join("testdata", name+".json") }

func loadRecording(t *testing.T, name, addr string) *recording {
	t.Helper()
	data, err := os.ReadFile(recordingFile(name))
	expect.NoError(t, err)
	r := &recording{addr: addr, asked: map[string]int{}}
	expect.NoError(t, json.Unmarshal(data, &r.answers))
	return r
}

func (r *recording) save(t *testing.T, name string) {
	t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	data, err := json.MarshalIndent(r.answers, "", " ")
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(recordingFile(name), append(data, '\n'), 0o644))
}

// answer gets the answer to a request: from ask while recording, and otherwise from the record.
func (r *recording) answer(request string, ask func() (string, error)) (answer string, err error) {
	if r.live {
		answer, err = ask()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.live {
		if err == nil {
			r.answers[request] = append(r.answers[request], answer)
		}
		return answer, err
	}
	answers := r.answers[request]
	if len(answers) == 0 {
		return "", fmt.Errorf("the server was never asked %s: record its answers again", request)
	}
	r.asked[request]++
	return answers[min(r.asked[request], len(answers))-1], nil
}

// connect returns the adapter's connection to the recorded node.
func (r *recording) connect(t *testing.T, version string) *conn {
	t.Helper()
	rest := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if err := r.serveREST(w, request); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(rest.Close)
	return connectThrough(t, r.addr, version, func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
		if to.Port() == restPort {
			return new(net.Dialer).DialContext(ctx, "tcp", rest.Listener.Addr().String())
		}
		return r.dialCQL(ctx, t, to)
	})
}

func connectThrough(t *testing.T, addr, version string, dial func(context.Context, netip.AddrPort) (net.Conn, error)) *conn {
	t.Helper()
	a, err := configured("default", "true")
	expect.NoError(t, err)
	c := a.Connect(systems.Endpoint{
		Node: history.Identity{Node: "n1", Name: "n1", Addr: addr, Version: version},
		Dial: func(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
			if to.Addr().String() != addr {
				t.Errorf("dialed %v, which is not the node", to)
				return nil, net.ErrClosed
			}
			return dial(ctx, to)
		},
	})
	t.Cleanup(func() { expect.NoError(t, c.Close()) })
	return c.(*conn)
}

func (r *recording) serveREST(w http.ResponseWriter, request *http.Request) error {
	answer, err := r.answer(request.Method+" "+request.RequestURI, func() (string, error) {
		onward := request.Clone(request.Context())
		onward.URL.Scheme, onward.URL.Host = "http", net.JoinHostPort(r.addr, strconv.Itoa(restPort))
		reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(onward)
		if err != nil {
			return "", err
		}
		defer func() { _ = reply.Body.Close() }()
		body, err := io.ReadAll(reply.Body)
		return fmt.Sprintf("%d %s", reply.StatusCode, body), err
	})
	if err != nil {
		return err
	}
	status, body, _ := strings.Cut(answer, " ")
	code, err := strconv.Atoi(status)
	if err != nil {
		return err
	}
	w.WriteHeader(code)
	_, err = io.WriteString(w, body)
	return err
}

func (r *recording) dialCQL(ctx context.Context, t *testing.T, to netip.AddrPort) (net.Conn, error) {
	var server net.Conn
	outcome, err := r.answer("connect for CQL", func() (_ string, err error) {
		server, err = new(net.Dialer).DialContext(ctx, "tcp", to.String())
		if err != nil {
			return err.Error(), nil
		}
		return "connected", nil
	})
	if err != nil {
		t.Error(err)
	}
	if outcome != "connected" {
		return nil, errors.New(outcome)
	}
	near, far := net.Pipe()
	go func() {
		defer func() { _ = far.Close() }()
		if server != nil {
			defer func() { _ = server.Close() }()
		}
		for r.serveFrame(far, server) == nil { //nolint:revive // the condition does the work
		}
	}()
	return tcpPipe{near, to}, nil
}

// tcpPipe has the kind of address that the driver insists on.
type tcpPipe struct {
	net.Conn
	to netip.AddrPort
}

func (p tcpPipe) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(p.to) }

// The places in a frame of the CQL protocol, and the operations that need care.
const (
	streamAt, operationAt, lengthAt, bodyAt = 2, 4, 5, 9

	opStartup, opExecute = 0x01, 0x0a

	encodedKey = "\x00\x00\x00\x01k"
)

func readFrame(from io.Reader) ([]byte, error) {
	header := make([]byte, bodyAt)
	if _, err := io.ReadFull(from, header); err != nil {
		return nil, err
	}
	body := make([]byte, binary.BigEndian.Uint32(header[lengthAt:]))
	_, err := io.ReadFull(from, body)
	return append(header, body...), err
}

func (r *recording) serveFrame(client, server net.Conn) error {
	frame, err := readFrame(client)
	if err != nil {
		return err
	}
	request := frame[operationAt:]
	switch frame[operationAt] {
	case opStartup:
		// Its options come in any order.
		request = request[:1]
	case opExecute:
		// The driver also sends a statement of its own, which names no key.
		if r.hangUp != nil && bytes.Contains(request, []byte(encodedKey)) && r.hangUp() {
			return net.ErrClosed
		}
	}
	quoted, err := r.answer(fmt.Sprintf("%+q", request), func() (string, error) {
		if _, err := server.Write(frame); err != nil {
			return "", err
		}
		reply, err := readFrame(server)
		return fmt.Sprintf("%+q", reply), err
	})
	if err != nil {
		return err
	}
	reply, err := strconv.Unquote(quoted)
	if err != nil {
		return err
	}
	_, err = client.Write(slices.Concat([]byte(reply[:streamAt]), frame[streamAt:operationAt], []byte(reply[operationAt:])))
	return err
}
