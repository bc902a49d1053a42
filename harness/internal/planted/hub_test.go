package planted_test

import (
	"cmp"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/workloads"
)

const controlSuffix = ".control"

// hub is the whole stand-in cluster, in the test's own process. It serves one
// request at a time, so with no defect it is correct in every way.
type hub struct {
	mu     sync.Mutex
	defect defect
	socket string
	// phase is the run's, so that a defect can wait for its moment.
	phase history.Phase
	// counts holds how many requests of each kind have come.
	counts map[string]int
	boots  map[string]*boot

	// members holds the admitted nodes, and removed those that were taken out.
	members, removed []history.Member
	leader           string
	term             uint64
	// roles holds those that members were announced with, by ID.
	roles map[string]history.Role
	// copies holds the backups.
	copies []storedCopy
	data
}

// boot is one process of a node.
type boot struct {
	hello
	control net.Conn
	running bool
	// admitted is false for a clone, which is refused.
	admitted bool
}

func (b *boot) exit(words lastWords) { _ = json.NewEncoder(b.control).Encode(words) }

func (b *boot) member() history.Member {
	return history.Member{ID: b.ID, Name: b.Name, Addr: b.Addr, Status: history.Alive, Role: history.Voter}
}

// request is any request. F says which of the fields count.
type request struct {
	F, Layer, Key, Value, Old, Lease string
	Number                           int64
	Parts                            []history.Part
	Ops                              []workloads.ListOp
	// Progress asks a watch for a notification in place of its edits.
	Progress bool
	// via is the process that it came through.
	via *boot
}

// response is any answer. With an Error, the request did not happen.
type response struct {
	Error, Value     string
	View             history.View
	Elements         []int64
	Lists            [][]int64
	Number, Progress int64
	Answer           workloads.Answer
	Edits            []history.Edit
	Services         workloads.Listing
	// Refused is for a compare-and-set.
	Refused, Compacted bool
	// withheld leaves the client waiting until it gives up.
	withheld bool
}

func startHub(t testing.TB, d defect) *hub {
	// The name of a test is too long for the path of a socket.
	dir, err := os.MkdirTemp("", "stand-in")
	expect.NoError(t, err)
	h := &hub{defect: d, socket: filepath.Join(dir, "hub"), counts: map[string]int{}, boots: map[string]*boot{}, roles: map[string]history.Role{}, data: newData()}
	requests, err := net.Listen("unix", h.socket)
	expect.NoError(t, err)
	controls, err := net.Listen("unix", h.socket+controlSuffix)
	expect.NoError(t, err)
	server := &http.Server{Handler: h}
	go func() { _ = server.Serve(requests) }()
	go func() {
		for conn, err := controls.Accept(); err == nil; conn, err = controls.Accept() {
			go h.attend(conn)
		}
	}()
	t.Cleanup(func() { _, _, _ = server.Close(), controls.Close(), os.RemoveAll(dir) })
	return h
}

func (h *hub) follow(p harness.Progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.phase = p.Phase
}

// since reports whether the run has reached a phase.
func (h *hub) since(phase history.Phase) bool {
	order := []history.Phase{history.PhaseFaults, history.PhaseHeal, history.PhaseSettle, history.PhaseFinal, history.PhaseJoined, history.PhaseReread}
	return slices.Index(order, h.phase) >= slices.Index(order, phase)
}

// attend follows one process from its start to its end.
func (h *hub) attend(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	b, messages := &boot{control: conn, running: true}, json.NewDecoder(conn)
	if messages.Decode(&b.hello) != nil {
		return
	}
	h.handle(request{F: "start", via: b})
	if messages.Decode(new(string)) == nil {
		h.handle(request{F: "stop", via: b})
		_ = messages.Decode(new(string)) // returns when the process has gone
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	b.running = false
}

// handle lets the defect see the request first, and the answer last.
func (h *hub) handle(r request) response {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.counts[r.F]++
	if h.defect == nil {
		return h.serve(r)
	}
	return h.defect(h, r)
}

func (h *hub) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	h.mu.Lock()
	r := request{via: h.boots[in.Header.Get(bootHeader)]}
	h.mu.Unlock()
	switch {
	case r.via == nil:
		http.Error(w, "starting", http.StatusServiceUnavailable)
	case in.URL.Path != "/":
		r.Key = path.Base(in.URL.Path)
		h.serveUnit(w, in.Method, r)
	case json.NewDecoder(in.Body).Decode(&r) == nil:
		answer := h.handle(r)
		if answer.withheld {
			<-in.Context().Done()
			return
		}
		_ = json.NewEncoder(w).Encode(answer)
	}
}

// serveUnit speaks as much of fleet's API as its workload needs.
func (h *hub) serveUnit(w http.ResponseWriter, method string, r request) {
	r.F = map[string]string{http.MethodPut: "submit", http.MethodGet: "locate"}[method]
	switch answer := h.handle(r); {
	case answer.Error != "":
		http.Error(w, answer.Error, http.StatusServiceUnavailable)
	case answer.Refused:
		http.Error(w, "no such unit", http.StatusNotFound)
	default:
		_ = json.NewEncoder(w).Encode(map[string]string{"machineID": answer.Value})
	}
}

// serve is what a correct system does.
func (h *hub) serve(r request) response {
	switch {
	case r.F == "start":
		h.start(r.via)
	case r.F == "stop":
		r.via.exit(lastWords{Output: "stopped\n"})
	case !r.via.admitted || !slices.ContainsFunc(h.members, withID(r.via.ID)):
		return response{Error: "this node is not a member"}
	case r.F == "view":
		return response{View: h.view(r.Layer)}
	case r.F == "remove":
		if i := slices.IndexFunc(h.members, withID(r.Key)); i >= 0 {
			h.removed, h.members = append(h.removed, h.members[i]), slices.Delete(h.members, i, i+1)
		}
	case r.F == "read-local" || r.F == "backup" || r.F == "restore":
		return h.serveRecovery(r)
	case r.F == "role":
		h.roles[r.Key] = history.Role(r.Value)
	case r.F != "serve":
		return h.data.serve(r)
	}
	return response{}
}

func withID(id string) func(history.Member) bool {
	return func(m history.Member) bool { return m.ID == id }
}

func (h *hub) start(b *boot) {
	h.boots[b.boot()] = b
	b.admitted = b.CloneOf == "" && !slices.ContainsFunc(h.removed, withID(b.ID))
	switch i := slices.IndexFunc(h.members, withID(b.ID)); {
	case !b.admitted:
	case b.Forced:
		h.force(b)
	case i >= 0:
		h.members[i] = b.member()
	default:
		h.members = append(h.members, b.member())
	}
}

// process returns the running process of a node, or nil.
func (h *hub) process(name string) *boot {
	for _, b := range h.boots {
		if b.Name == name && b.running && b.admitted {
			return b
		}
	}
	return nil
}

func (h *hub) view(layer string) history.View {
	view := history.View{Members: slices.Clone(h.members)}
	alive := func(m history.Member) bool { return h.process(m.Name) != nil }
	if layer == gossip {
		for i, m := range view.Members {
			view.Members[i].Role = ""
			if !alive(m) {
				view.Members[i].Status = history.Down
			}
		}
		return view
	}
	for i, m := range view.Members {
		view.Members[i].Role = cmp.Or(h.roles[m.ID], m.Role)
	}
	living := slices.DeleteFunc(slices.Clone(h.members), func(m history.Member) bool { return !alive(m) })
	// The defects are written for n1 as the first leader, in whichever order the nodes start.
	slices.SortFunc(living, func(a, b history.Member) int { return cmp.Compare(a.Name, b.Name) })
	if len(living) > 0 && !slices.ContainsFunc(living, withID(h.leader)) && (h.leader != "" || living[0].Name == "n1") {
		h.leader, h.term = living[0].ID, h.term+1
	}
	view.Leader, view.Term = h.leader, h.term
	return view
}
