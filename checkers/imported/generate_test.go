package imported

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
)

// A simulation plays clients against one true compare-and-set register, and
// writes what they see as EDN.
type simulation struct {
	Ops, Clients int
	// Values is how many different ones are written, or 0 for unique ones.
	Values int
	// TimedOut is the share of operations that time out. Half of those take effect.
	TimedOut float64
	// Stale spoils one read in the last twentieth of the history.
	Stale bool
	Seed  uint64
}

type client struct {
	process       int
	f             string
	old, value    int
	stage         int
	refused, lost bool
	// stale marks a read that will return the old value.
	stale bool
}

// A client's operation goes through these stages, one each time it has a turn.
const (
	idle = iota
	sent
	applied
)

type simulator struct {
	simulation
	rng                  *rand.Rand
	out                  *bufio.Writer
	clients              []client
	state, fresh, events int
	// victim is the value that the stale read returns.
	victim int
	// calm counts the writes that began and succeeded since victim could last have been written.
	calm, calmSince int
	began           []int
	spoiled         bool
}

func (sim simulation) write(w io.Writer) error {
	s := &simulator{
		simulation: sim, rng: rand.New(rand.NewPCG(sim.Seed, 0)), out: bufio.NewWriter(w),
		clients: make([]client, sim.Clients), began: make([]int, sim.Clients),
	}
	if sim.Values > 0 {
		s.victim = 1
	}
	for i := range s.clients {
		s.clients[i].process = i
	}
	for begun, ended := 0, 0; ended < sim.Ops; {
		i := s.rng.IntN(sim.Clients)
		switch c := &s.clients[i]; {
		case c.stage == idle && begun < sim.Ops:
			begun++
			s.began[i] = s.events
			s.invoke(c, begun > sim.Ops*19/20)
		case c.stage == sent:
			s.apply(c)
		case c.stage == applied:
			ended++
			s.complete(c, s.began[i], begun > sim.Ops*19/20)
		}
	}
	if s.Stale && !s.spoiled {
		return fmt.Errorf("%+v found no place for its stale read", sim)
	}
	return s.out.Flush()
}

func (s *simulator) invoke(c *client, late bool) {
	*c = client{process: c.process, f: []string{"read", "write", "cas"}[s.rng.IntN(3)], stage: sent, old: s.state}
	s.fresh++
	if c.value = s.fresh; s.Values > 0 {
		c.value, c.old = 1+s.rng.IntN(s.Values), 1+s.rng.IntN(s.Values)
	}
	c.lost = s.rng.Float64() < s.TimedOut
	if s.Stale && s.Values > 0 && c.f != "read" && c.value == s.victim {
		// A write of the victim that timed out or came late would excuse the stale read.
		c.lost = false
		if late {
			c.value++
		}
	}
	if s.Stale && !s.spoiled && late && c.f == "read" && s.calm > 0 && !s.writingVictim() {
		c.stale, c.lost, s.spoiled = true, false, true
	}
	s.emit(c, "invoke")
}

func (s *simulator) writingVictim() bool {
	for _, c := range s.clients {
		if c.stage != idle && c.f != "read" && c.value == s.victim {
			return true
		}
	}
	return false
}

func (s *simulator) apply(c *client) {
	c.stage = applied
	switch {
	case c.lost && s.rng.IntN(2) == 0:
	case c.stale:
		c.value = s.victim
	case c.f == "read":
		c.value = s.state
	case c.f == "write" || c.old == s.state:
		s.state = c.value
	default:
		c.refused = true
	}
}

func (s *simulator) complete(c *client, began int, late bool) {
	c.stage = idle
	switch {
	case c.lost:
		s.emit(c, "info")
		c.process += s.Clients
	case c.refused:
		s.emit(c, "fail")
	default:
		s.emit(c, "ok")
		if c.f == "write" && s.Values == 0 && !late {
			s.victim = c.value
		}
		if c.f != "read" && c.value == s.victim {
			s.calm, s.calmSince = 0, s.events
		} else if c.f != "read" && began >= s.calmSince {
			s.calm++
		}
	}
}

func (s *simulator) emit(c *client, kind string) {
	spell := func(v int) string {
		if v == 0 {
			return "nil"
		}
		return strconv.Itoa(v)
	}
	value, trouble := spell(c.value), ""
	if c.f == "cas" {
		value = "[" + spell(c.old) + " " + value + "]"
	} else if c.f == "read" && kind != "ok" {
		value = "nil"
	}
	if kind == "info" {
		trouble = ", :error :timeout"
	}
	fmt.Fprintf(s.out, "{:type :%s, :f :%s, :value %s, :process %d, :time %d, :index %d%s}\n",
		kind, c.f, value, c.process, int64(s.events)*51_237, s.events, trouble)
	s.events++
}
