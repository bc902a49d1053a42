package custom

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// fillIn gives defaults to what the file leaves out.
func (d *description) fillIn() {
	t := &d.Timing
	orElse := func(field *yamlfile.Duration, usual time.Duration) { *field = cmp.Or(*field, yamlfile.Duration(usual)) }
	orElse(&t.Deadline, 30*time.Second)
	orElse(&t.Window, 6*time.Second)
	orElse(&t.Poll, 500*time.Millisecond)
	orElse(&t.Patience, 700*time.Millisecond)
	orElse(&t.TimeLimit, 20*time.Second)
	orElse(&t.ShortFault, min(2*time.Second, cmp.Or(t.LongFault.Std(), time.Hour)))
	orElse(&t.LongFault, 3*t.ShortFault.Std())
	orElse(&t.Operation, 2*time.Second)
	orElse(&t.Request, 3*time.Second)
	t.Rate = cmp.Or(t.Rate, new(100))
	if d.Driver != nil {
		orElse(&d.Driver.Patience, 15*time.Second)
	}
	fillInPrograms(d.Programs)
	for i := range d.Roles {
		fillInPrograms(d.Roles[i].Programs)
	}
	for i := range d.Views {
		v := &d.Views[i]
		v.fillIn()
		for _, r := range d.Roles {
			// With one role, the rules name none.
			if len(d.Roles) > 1 && d.source.Lines[fmt.Sprintf("views.%d.roles", i)] == 0 && r.Group == d.Roles[0].Group {
				v.Roles = append(v.Roles, r.Name)
			}
		}
		if v.Observers == nil {
			v.Observers = v.Roles
		}
	}
	d.Identify.orPick(&pick{}, &pick{At: "value"})
	d.Recovery.Read.orPick(&pick{}, &pick{At: "value"})
	d.Join.orPick(nil, optional("value"))
	if r := d.Register; r != nil {
		r.Read.orPick(&pick{}, &pick{At: "value"})
		if c := r.CAS; c != nil && c.byDriver() && c.Swapped == nil {
			c.Swapped, c.Found = &pick{At: "swapped"}, cmp.Or(c.Found, &pick{At: "value"})
		}
	}
	if d.Set != nil {
		d.Set.Read.orPick(&pick{At: "*"}, &pick{At: "value.*"})
	}
}

func fillInPrograms(programs []program) {
	for i := range programs {
		if p := &programs[i]; p.Package+p.Archive+p.Image+p.Path == "" {
			p.Command = cmp.Or(p.Command, p.Name)
		}
	}
}

func (q *query) orPick(plain, byDriver *pick) {
	switch {
	case q == nil || q.Value != nil:
	case q.byDriver():
		q.Value = byDriver
	default:
		q.Value = plain
	}
}

func (v *view) fillIn() {
	v.Layer = cmp.Or(v.Layer, "cluster")
	if !v.byDriver() {
		return
	}
	v.Members = cmp.Or(v.Members, &pick{At: "members.*"})
	for key, field := range map[string]**pick{
		"id": &v.ID, "name": &v.Name, "address": &v.Address, "status": &v.Status, "role": &v.Role, "leader": &v.Leader, "term": &v.Term,
	} {
		*field = cmp.Or(*field, optional(key))
	}
}

// requests lists the requests that the file gives, and tells each its place.
func (d *description) requests() (clients, others []*request) {
	note := func(list *[]*request, at string, r *request) {
		if r != nil {
			r.at, *list = at, append(*list, r)
		}
	}
	note(&others, "serve", d.Serve)
	for i := range d.Roles {
		note(&others, d.Roles[i].place("serve"), d.Roles[i].Serve)
	}
	if d.Setup != nil {
		note(&others, "setup", &d.Setup.request)
	}
	note(&others, "identify", d.Identify.asked())
	note(&others, "join", d.Join.asked())
	note(&others, "promote", d.Promote)
	note(&others, "readdress", d.Readdress)
	note(&others, "leave", d.Leave)
	note(&others, "remove", d.Remove)
	note(&others, "prune", d.Prune)
	note(&others, "move-leader", d.MoveLeader)
	note(&others, "recovery.read", d.Recovery.Read.asked())
	note(&others, "recovery.backup", d.Recovery.Backup)
	note(&others, "recovery.restore", d.Recovery.Restore)
	note(&others, "recovery.unpack", d.Recovery.Unpack)
	if f := d.Recovery.Force; f != nil {
		note(&others, "recovery.force.prepare", f.Prepare)
	}
	for i := range d.Views {
		note(&others, fmt.Sprintf("views.%d", i), &d.Views[i].request)
		note(&others, fmt.Sprintf("views.%d.leader-by", i), d.Views[i].LeaderBy)
	}
	if r := d.Register; r != nil {
		note(&clients, "register.read", r.Read.asked())
		note(&clients, "register.write", r.Write)
		if r.CAS != nil {
			note(&clients, "register.cas", &r.CAS.request)
		}
	}
	if s := d.Set; s != nil {
		note(&clients, "set.add", s.Add)
		note(&clients, "set.read", s.Read.asked())
	}
	if d.Append != nil {
		note(&clients, "append.txn", d.Append.Txn)
	}
	return clients, others
}

func (q *query) asked() *request {
	if q == nil {
		return nil
	}
	return &q.request
}
