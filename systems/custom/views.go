package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
)

// ipAddress finds the address in "10.0.0.2:7000" or a URL.
var ipAddress = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b`)

func (c *conn) View(ctx context.Context, layer string) (history.View, error) {
	v := &c.Views[slices.IndexFunc(c.Views, func(v view) bool { return string(v.Layer) == layer })]
	a, err := c.opinion(ctx, &v.request, driver.Request{F: "view", Layer: layer})
	if err != nil {
		return history.View{}, err
	}
	entries, err := v.Members.all(a.text)
	if err != nil {
		return history.View{}, c.misread(v.at+".members", a, err)
	}
	seen := history.View{Raw: a.text}
	for _, entry := range entries {
		m, key, err := c.member(v, entry)
		if err == nil && m.ID != "" && !c.HasIDs() {
			key, err = "id", errNoIDs
		}
		if err != nil {
			return seen, c.misread(v.at+"."+key, a, err)
		}
		seen.Members = append(seen.Members, m)
	}
	if v.LeaderBy != nil {
		a, err = c.opinion(ctx, v.LeaderBy, driver.Request{F: "leader", Layer: layer})
		if err != nil {
			return seen, err
		}
		seen.Raw += "\n" + a.text
	}
	leader, err := v.Leader.one(a.text)
	if err != nil {
		return seen, c.misread(v.at+".leader", a, err)
	}
	seen.Leader = c.leaderAmong(seen.Members, leader)
	term, err := v.Term.one(a.text)
	if err == nil && term != "" {
		seen.Term, err = strconv.ParseUint(term, 10, 64)
		if err != nil {
			err = fmt.Errorf("the term %q is not a whole number", term)
		}
	}
	return seen, c.misread(v.at+".term", a, err)
}

// opinion asks for a part of a view, in which no answer is not an empty list.
func (c *conn) opinion(ctx context.Context, r *request, call driver.Request) (answer, error) {
	a, err := c.ask(ctx, r, call)
	if a.accepted {
		err = errors.New("the node gave no view")
	}
	return a, err
}

// member reads one entry. With an error it names the key that caused it.
func (c *conn) member(v *view, entry string) (m history.Member, key string, err error) {
	read := func(name string, p *pick, valid ...string) (value string) {
		if err == nil {
			key = name
			value, err = p.one(entry)
			if err == nil && value != "" && valid != nil {
				err = nearest.Check(name, value, valid...)
			}
		}
		return value
	}
	m.ID, m.Name = read("id", v.ID), c.ownName(read("name", v.Name))
	m.Status = history.Status(cmp.Or(read("status", v.Status, "alive", "joining", "leaving", "down", "left"), "alive"))
	m.Role = history.Role(read("role", v.Role, "voter", "learner"))
	address := read("address", v.Address)
	m.Addr = cmp.Or(ipAddress.FindString(address), c.addressOf(address))
	switch {
	case err != nil:
	case address != "" && m.Addr == "":
		err = fmt.Errorf("%q holds no IP address, and no name of one node", address)
	case m.ID+m.Name+m.Addr == "":
		key, err = "members", errors.New("a member has no id, name or address")
	}
	return m, key, err
}

// leaderAmong turns the system's word for its leader into that member's ID, or
// its name where there are no IDs.
func (c *conn) leaderAmong(members []history.Member, leader string) string {
	if leader == "" || slices.ContainsFunc(members, func(m history.Member) bool { return m.ID == leader }) {
		return leader
	}
	leader = c.ownName(leader)
	address := cmp.Or(ipAddress.FindString(leader), c.addressOf(leader))
	name := cmp.Or(c.nameAt(address), leader)
	for _, m := range members {
		if m.Name == leader || m.Name == name && name != "" || address != "" && m.Addr == address {
			return cmp.Or(m.ID, m.Name, name)
		}
	}
	// The usual words for no leader. A member that goes by one has matched above.
	if slices.Contains([]string{"0", "-1", "none", "unknown"}, strings.ToLower(leader)) {
		return ""
	}
	return name
}
