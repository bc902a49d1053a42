package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

var putKind = plan.Kind{
	Verb: "put",
	Doc:  "write a new value under a key; the step's id names its revision for later steps",
	New:  func() plan.Args { return &putKey{} },
}

var deleteKind = plan.Kind{
	Verb: "delete",
	Doc:  "delete a key",
	New:  func() plan.Args { return &deleteKey{} },
}

var getKind = plan.Kind{
	Verb: "get",
	Doc:  `read a key, now or "at" the revision of an earlier step`,
	New:  func() plan.Args { return &getKey{} },
}

var txnKind = plan.Kind{
	Verb: "txn",
	Doc:  "put, delete and get several keys in one transaction",
	New:  func() plan.Args { return &txn{} },
}

var compactKind = plan.Kind{
	Verb: "compact",
	Doc:  "discard the revisions before that of an earlier step",
	New:  func() plan.Args { return &compact{} },
}

var defragmentKind = plan.Kind{
	Verb: "defragment",
	Doc:  "have a member rewrite its files",
	New:  func() plan.Args { return &defragment{} },
}

type onKey struct {
	Key plan.Word `yaml:"key" short:"true"`
	request
}

func (o *onKey) keys() []plan.Word {
	if o.Key == "" {
		return nil
	}
	return []plan.Word{o.Key}
}

type putKey struct{ onKey }

func (p *putKey) txn() *txn                                { return &txn{Put: p.keys(), request: p.request} }
func (p *putKey) Check(s *plan.Scope) error                { return p.txn().Check(s) }
func (p *putKey) apply(ctx context.Context, s *step) error { return p.txn().apply(ctx, s) }

type deleteKey struct{ onKey }

func (d *deleteKey) txn() *txn                                { return &txn{Delete: d.keys(), request: d.request} }
func (d *deleteKey) Check(s *plan.Scope) error                { return d.txn().Check(s) }
func (d *deleteKey) apply(ctx context.Context, s *step) error { return d.txn().apply(ctx, s) }

type getKey struct {
	onKey
	At plan.Word `yaml:"at"`
}

func (g *getKey) txn() *txn                                { return &txn{Get: g.keys(), At: g.At, request: g.request} }
func (g *getKey) Check(s *plan.Scope) error                { return g.txn().Check(s) }
func (g *getKey) apply(ctx context.Context, s *step) error { return g.txn().apply(ctx, s) }

type txn struct {
	Put    []plan.Word `yaml:"put"`
	Delete []plan.Word `yaml:"delete"`
	Get    []plan.Word `yaml:"get"`
	// At is the step at whose revision the keys in Get are read.
	At plan.Word `yaml:"at"`
	request
}

func (t *txn) Check(s *plan.Scope) error {
	keys := slices.Sorted(slices.Values(slices.Concat(t.Put, t.Delete, t.Get)))
	switch count := len(keys); {
	case count == 0:
		return errors.New("no key is named")
	case len(slices.Compact(keys)) < count:
		return errors.New("a transaction may name each key once")
	case t.At != "" && len(t.Get) == 0:
		return errors.New(`"at" needs "get"`)
	}
	return t.check(s, t.At)
}

func (t *txn) apply(ctx context.Context, s *step) error {
	at, err := s.n.script.revision(t.At)
	if err != nil {
		return err
	}
	var (
		parts []history.Part
		words []string
	)
	add := func(verb string, part history.Part, keys []plan.Word) {
		for _, key := range keys {
			part.Key = scriptPrefix + string(key)
			parts, words = append(parts, part), append(words, verb+" "+string(key))
		}
	}
	add("put", history.Part{F: history.Write}, t.Put)
	add("delete", history.Part{F: history.Delete}, t.Delete)
	add("get", history.Part{F: history.Read, At: at}, t.Get)
	text := strings.Join(words, " and ")
	if at > 0 {
		text += fmt.Sprint(" at revision ", at)
	}
	return t.send(ctx, s, text, func(session *workloads.Session) history.Op {
		// Each attempt writes values of its own, so that a refused one can be told apart.
		attempt := slices.Clone(parts)
		for i := range t.Put {
			attempt[i].Value = s.n.script.value()
		}
		return session.Apply(ctx, attempt...)
	})
}

type compact struct {
	// At is the step whose revision becomes the oldest.
	At plan.Word `yaml:"at" short:"true"`
	request
}

func (c *compact) Check(s *plan.Scope) error {
	if c.At == "" {
		return errors.New("name the step at whose revision to compact")
	}
	return c.check(s, c.At)
}

func (c *compact) apply(ctx context.Context, s *step) error {
	at, err := s.n.script.revision(c.At)
	if err != nil {
		return err
	}
	return c.send(ctx, s, fmt.Sprint("compact at revision ", at), func(session *workloads.Session) history.Op { return session.Compact(ctx, at) })
}

type defragment struct {
	Node    plan.Target `yaml:"node" short:"true"`
	MayFail bool        `yaml:"may-fail"`
}

func (d *defragment) request() *request { return &request{Via: d.Node, MayFail: d.MayFail} }

func (d *defragment) Check(s *plan.Scope) error { return d.request().check(s) }

func (d *defragment) apply(ctx context.Context, s *step) error {
	return d.request().send(ctx, s, "defragment", func(session *workloads.Session) history.Op { return session.Defragment(ctx) })
}
