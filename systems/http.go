package systems

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/text"

	"github.com/sunder-harness/sunder/workloads"
)

// maxAnswer is far above any view or set, and keeps a broken server from
// filling the controller's memory.
const maxAnswer = 32 << 20

const handshakeTimeout = 10 * time.Second

// HTTP sends requests to one port of one node, each at most once.
type HTTP struct {
	base      string
	transport *http.Transport
	// always is sent with every request.
	always http.Header
}

// HTTP returns a client for a port of the node.
func (e Endpoint) HTTP(port uint16) *HTTP {
	return &HTTP{
		base: fmt.Sprintf("http://%s:%d", e.Node.Addr, port),
		// A bare transport follows no redirect and uses no proxy. It resends only
		// a GET, or a request of which no byte was written.
		transport: &http.Transport{
			DisableCompression:  true,
			MaxIdleConnsPerHost: 8,
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				conn, err := e.DialPort(ctx, port)
				return conn, workloads.Definite(err)
			},
		},
	}
}

// HTTPS is HTTP over TLS. A handshake that fails is workloads.Definite too.
func (e Endpoint) HTTPS(port uint16, config func() (*tls.Config, error)) *HTTP {
	h := e.HTTP(port)
	h.base = fmt.Sprintf("https://%s:%d", e.Node.Addr, port)
	h.transport.DialTLSContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		settings, err := config()
		if err != nil {
			return nil, workloads.Definite(err)
		}
		plain, err := e.DialPort(ctx, port)
		if err != nil {
			return nil, workloads.Definite(err)
		}
		// A dial outlives its request, and a paused server never answers.
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		conn := tls.Client(plain, settings)
		if err := conn.HandshakeContext(ctx); err != nil {
			_ = plain.Close()
			return nil, workloads.Definite(err)
		}
		return conn, nil
	}
	return h
}

// With returns a client on the same connections that sends a header with every request.
func (h *HTTP) With(name, value string) *HTTP {
	with := *h
	with.always = http.Header{}
	maps.Copy(with.always, h.always)
	with.always.Set(name, value)
	return &with
}

// StatusError is an answer whose status is not 2xx.
type StatusError struct {
	Code int
	Body string
}

func (e *StatusError) Error() string {
	const longest = 300
	return fmt.Sprintf("HTTP %d: %s", e.Code, text.Shorten(strings.TrimSpace(e.Body), longest))
}

// Status returns the answer behind an error, if it has the code.
func Status(err error, code int) (*StatusError, bool) {
	var status *StatusError
	return status, errors.As(err, &status) && status.Code == code
}

// Do sends a request and returns the body of its answer. A failure to connect
// is workloads.Definite.
func (h *HTTP) Do(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, error) {
	answer, _, err := h.Exchange(ctx, method, path, header, body)
	return answer, err
}

// Exchange is Do, and returns the answer's header too.
func (h *HTTP) Exchange(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, method, h.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, workloads.Definite(err)
	}
	maps.Copy(req.Header, h.always)
	maps.Copy(req.Header, header)
	resp, err := h.transport.RoundTrip(req)
	if err != nil {
		var wrapped *url.Error
		if errors.As(err, &wrapped) {
			err = wrapped.Err
		}
		return nil, nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, maxAnswer))
	if errors.As(err, new(*http.MaxBytesError)) {
		err = fmt.Errorf("the answer is over %d MiB", maxAnswer>>20)
	}
	if err == nil && resp.StatusCode/100 != 2 {
		err = &StatusError{Code: resp.StatusCode, Body: string(data)}
	}
	return data, resp.Header, err
}

// Close drops the idle connections.
func (h *HTTP) Close() { h.transport.CloseIdleConnections() }

// GetJSON decodes the answer to a GET, and returns its text too.
func GetJSON[T any](ctx context.Context, h *HTTP, path string) (T, string, error) {
	var answer T
	data, err := h.Do(ctx, http.MethodGet, path, nil, nil)
	if err != nil {
		return answer, "", err
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return answer, "", fmt.Errorf("read the answer to %s: %w", path, err)
	}
	return answer, string(data), nil
}
