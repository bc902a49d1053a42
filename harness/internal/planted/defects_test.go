package planted_test

import (
	"slices"

	"github.com/sunder-harness/sunder/history"
)

// The helpers in this file build defects from a condition and what then goes wrong.

type condition func(h *hub, r request) bool

func is(kinds ...string) condition {
	return func(_ *hub, r request) bool { return slices.Contains(kinds, r.F) }
}

func via(names ...string) condition {
	return func(_ *hub, r request) bool { return slices.Contains(names, r.via.Node) }
}

func since(phase history.Phase) condition {
	return func(h *hub, _ request) bool { return h.since(phase) }
}

func in(layer string) condition {
	return func(_ *hub, r request) bool { return r.F == "view" && r.Layer == layer }
}

// every holds for each nth request of a kind.
func every(n int) condition {
	return func(h *hub, r request) bool { return h.counts[r.F]%n == 0 }
}

// once holds the first time that it is asked.
func once(h *hub, _ request) bool {
	h.counts["once"]++
	return h.counts["once"] == 1
}

func restarted(_ *hub, r request) bool { return r.via.Boot > 1 }

func (c condition) and(others ...condition) condition {
	return func(h *hub, r request) bool {
		return c(h, r) && !slices.ContainsFunc(others, func(other condition) bool { return !other(h, r) })
	}
}

func (c condition) not() condition {
	return func(h *hub, r request) bool { return !c(h, r) }
}

// instead serves the requests that meet the condition in another way.
func (c condition) instead(d defect) defect {
	return func(h *hub, r request) response {
		if c(h, r) {
			return d(h, r)
		}
		return h.serve(r)
	}
}

func (c condition) fails(reason string) defect {
	return c.instead(func(*hub, request) response { return response{Error: reason} })
}

// ignored acknowledges requests, and does nothing.
func (c condition) ignored() defect {
	return c.instead(func(*hub, request) response { return response{} })
}

// alters serves requests rightly, and then spoils the answer.
func (c condition) alters(spoil func(h *hub, r request, answer *response)) defect {
	return c.instead(func(h *hub, r request) response {
		answer := h.serve(r)
		if answer.Error == "" {
			spoil(h, r, &answer)
		}
		return answer
	})
}

// lists spoils the listing of one member.
func (c condition) lists(name string, spoil func(*history.Member)) defect {
	return c.alters(func(_ *hub, _ request, answer *response) {
		for i, m := range answer.View.Members {
			if m.Name == name {
				spoil(&answer.View.Members[i])
			}
		}
	})
}

func (c condition) omits(name string) defect {
	return c.alters(func(_ *hub, _ request, answer *response) {
		answer.View.Members = slices.DeleteFunc(answer.View.Members, func(m history.Member) bool { return m.Name == name })
	})
}

// exits ends the process that a request came through.
func (c condition) exits(output string, status int) defect {
	return c.instead(func(_ *hub, r request) response {
		r.via.exit(lastWords{output, status})
		return response{Error: "exiting"}
	})
}
