package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
	"github.com/sunder-harness/sunder/workloads"
)

var requestLine = regexp.MustCompile(`(?s)^([A-Za-z]+)\s+:(\d{1,5})(/.*)$`)

func (r *request) byDriver() bool {
	return strings.EqualFold(strings.TrimSpace(r.Ask.source), "driver")
}

// conn has the methods of every ability, and offers those that the file describes.
type conn struct {
	*adapter
	endpoint systems.Endpoint

	mu      sync.Mutex
	closed  bool
	ports   map[uint16]*systems.HTTP
	drivers map[string]*driver.Driver
}

func (a *adapter) Connect(e systems.Endpoint) systems.Conn {
	return &conn{adapter: a, endpoint: e, ports: map[uint16]*systems.HTTP{}, drivers: map[string]*driver.Driver{}}
}

// Offers implements workloads.Partial.
func (c *conn) Offers(ability reflect.Type) bool {
	f, r := &c.file, c.roleOf(c.endpoint.Node.Kind)
	if ability == reflect.TypeFor[systems.Preparer]() {
		return f.Setup != nil && r == c.roleOf(string(f.Setup.Role))
	}
	// The file's requests about members are for the main group.
	inMain := r.Group == c.Roles[0].Group
	return map[reflect.Type]bool{
		reflect.TypeFor[systems.Identifier]():  f.Identify != nil && inMain,
		reflect.TypeFor[systems.Announcer]():   f.Join != nil && inMain,
		reflect.TypeFor[systems.Promoter]():    f.Promote != nil && inMain,
		reflect.TypeFor[systems.Readdresser](): f.Readdress != nil && inMain,
		reflect.TypeFor[systems.Leaver]():      f.Leave != nil && inMain,
		reflect.TypeFor[systems.Remover]():     f.Remove != nil && inMain,
		reflect.TypeFor[systems.LeaderMover](): f.MoveLeader != nil && inMain,
		reflect.TypeFor[systems.Pruner]():      f.Prune != nil && inMain,
		reflect.TypeFor[systems.LocalReader](): f.Recovery.Read != nil && inMain,
		reflect.TypeFor[systems.BackupTaker](): f.Recovery.Backup != nil && inMain,
		reflect.TypeFor[systems.Restorer]():    f.Recovery.Restore != nil && inMain,
		reflect.TypeFor[systems.Unpacker]():    f.Recovery.Unpack != nil && inMain,
		reflect.TypeFor[systems.Forcer]():      f.Recovery.Force != nil && inMain,
		reflect.TypeFor[workloads.Register]():  f.Register != nil,
		reflect.TypeFor[workloads.Set]():       f.Set != nil,
		reflect.TypeFor[workloads.Lists]():     f.Append != nil,
	}[ability]
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, port := range c.ports {
		port.Close()
	}
	for _, d := range c.drivers {
		d.Close()
	}
	return nil
}

// answer is what a request brought back.
type answer struct {
	text string
	// accepted marks an error that the file counts as a success. It has no values.
	accepted bool
}

// ask sends a request once.
func (c *conn) ask(ctx context.Context, r *request, call driver.Request) (answer, error) {
	return c.askAs(ctx, r, call, c.launchOf(c.endpoint.Node.Node), systems.Backup{})
}

// askAs is ask for a node as a launch describes it, and for a request that may be about a backup.
func (c *conn) askAs(ctx context.Context, r *request, call driver.Request, l systems.Launch, b systems.Backup) (a answer, err error) {
	v := c.valuesOf(l)
	v.Key, v.Value, v.Old, v.Backup, v.Token = call.Key, call.Value, call.Old, b.File, b.Token
	if m := call.Member; m != nil {
		v.Member = node{Name: m.Name, Address: m.Address, ID: m.ID, Learner: m.Learner}
		v.Member.Number, _ = strconv.Atoi(strings.TrimPrefix(m.Name, "n")) // 0 for a name that is no slot's
	}
	var said bool
	switch {
	case r.byDriver():
		a.text, err = c.askDriver(ctx, call)
		said = errors.As(err, new(driver.Said))
	case len(r.Run) > 0:
		a.text, err = c.askCommand(ctx, r, l, v)
		said = errors.As(err, new(exitError))
	default:
		a.text, err = c.askHTTP(ctx, r, v, b.Data)
		said = errors.As(err, new(*systems.StatusError))
	}
	// Only the system's own words can decide an outcome: a time-out never does.
	switch {
	case said && r.Accept.matches(err.Error()):
		return answer{accepted: true}, nil
	case said && r.Refused.matches(err.Error()):
		return a, workloads.Definite(err)
	}
	return a, err
}

func (c *conn) tell(ctx context.Context, r *request, call driver.Request) error {
	_, err := c.ask(ctx, r, call)
	return err
}

// value sends a query, and picks its value.
func (c *conn) value(ctx context.Context, q *query, call driver.Request) (string, error) {
	a, err := c.ask(ctx, &q.request, call)
	if err != nil || a.accepted {
		return "", err
	}
	value, err := q.Value.one(a.text)
	return value, c.misread(q.at+".value", a, err)
}

// mistake ends the run for what is wrong with the file, and returns it.
func (c *conn) mistake(at string, err error) error { return c.abort(c.source.ErrorAt(at, err)) }

func (c *conn) abort(err error) error {
	if c.endpoint.Abort != nil {
		c.endpoint.Abort(err)
	}
	return err
}

// misread is the mistake of an answer that is not as the file says, if err is one.
func (c *conn) misread(at string, a answer, err error) error {
	if err == nil {
		return nil
	}
	return c.mistake(at, fmt.Errorf("%s: %w; %s answered: %.500s", at, err, c.endpoint.Node.Node, strings.TrimSpace(a.text)))
}

// askHTTP sends the backup as the body, if there is one.
func (c *conn) askHTTP(ctx context.Context, r *request, v values, backup []byte) (string, error) {
	line, lineErr := r.Ask.render(v)
	body, bodyErr := r.Body.render(v)
	err, header := cmp.Or(lineErr, bodyErr), http.Header{}
	for name, t := range r.Headers {
		value, headerErr := t.render(v)
		header.Set(name, value)
		err = cmp.Or(err, headerErr)
	}
	if err != nil {
		return "", c.mistake(r.at, err)
	}
	parts := requestLine.FindStringSubmatch(strings.TrimSpace(line))
	port, err := strconv.ParseUint(parts[2], 10, 16)
	if err != nil {
		return "", c.mistake(r.at, fmt.Errorf("%s is not a port", parts[2]))
	}
	c.mu.Lock()
	client := c.ports[uint16(port)]
	if client == nil {
		client = c.endpoint.HTTP(uint16(port))
		c.ports[uint16(port)] = client
	}
	c.mu.Unlock()
	method := strings.ToUpper(parts[1])
	// net/http resends a GET whose reused connection breaks, and a write must go once.
	if v.Value != "" && (method == http.MethodGet || method == http.MethodHead) {
		client.Close()
	}
	data, err := client.Do(ctx, method, parts[3], header, append([]byte(body), backup...))
	return string(data), err
}

type exitError struct{ error }

func (c *conn) askCommand(ctx context.Context, r *request, l systems.Launch, v values) (string, error) {
	command, err := c.commandOf(r.Run, l, v)
	if err != nil {
		return "", c.mistake(r.at, err)
	}
	// On a service, a command has what docker compose exec would give it.
	if own := c.roleOf(c.endpoint.Node.Kind); own.service != nil {
		image, _ := c.imageOf(own)
		server, _ := own.service.Server(image) // UseImages has checked it
		command.Env, command.User, command.Dir = server.Env, server.User, server.Dir
	}
	return c.run(ctx, command, func(err error) error { return c.mistake(r.at, err) })
}

// run calls missing if the node has no such program.
func (c *conn) run(ctx context.Context, command cluster.Process, missing func(error) error) (string, error) {
	out, err := c.endpoint.Run(ctx, command)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", missing(err)
	case err == nil && out.Code != 0:
		err = exitError{fmt.Errorf("exit %d: %.300s", out.Code, strings.TrimSpace(string(out.Stderr)+string(out.Stdout)))}
	}
	return string(out.Stdout), err
}

func (c *conn) askDriver(ctx context.Context, call driver.Request) (string, error) {
	// The observer's questions each have a process, so one that waits delays no other.
	lane := call.Layer
	if call.F == serveCall {
		lane = " " + serveCall
	}
	c.mu.Lock()
	d, closed := c.drivers[lane], c.closed
	if d == nil && !closed {
		// Load has tried each template already.
		env, _ := renderAll(c.Driver.Env, c.sample(c.settings))
		d = driver.New(driver.Config{
			Env: env, Names: c.names,
			Command: c.Driver.Run, Dir: c.dir, Ports: c.Driver.Ports, Dial: c.endpoint.Dial, Direct: c.exported,
			// A driver that hangs must be noticed before the system is blamed for its silence.
			Patience: min(c.Driver.Patience.Std(), c.Timing.Deadline.Std()/2),
			Broke:    func(err error) { _ = c.mistake("driver", err) },
		})
		c.drivers[lane] = d
	}
	c.mu.Unlock()
	if closed {
		return "", workloads.Definite(net.ErrClosed)
	}
	call.Node, call.Address, call.Settings = c.endpoint.Node.Name, c.endpoint.Node.Addr, c.settings
	answer, err := d.Ask(ctx, call)
	if answer.Node+answer.Detail != "" {
		workloads.Annotate(ctx, c.nodeCalled(answer.Node), answer.Detail)
	}
	return answer.Line, err
}
