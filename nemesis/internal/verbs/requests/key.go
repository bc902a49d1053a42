package requests

import (
	"context"

	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Put is the verb "put".
var Put = plan.Kind{
	Verb:     "put",
	Doc:      "write a new value under a key; the step's id names its revision for later steps",
	New:      func() plan.Args { return &putKey{} },
	Required: true,
}

// Delete is the verb "delete".
var Delete = plan.Kind{
	Verb:     "delete",
	Doc:      "delete a key",
	New:      func() plan.Args { return &deleteKey{} },
	Required: true,
}

// Get is the verb "get".
var Get = plan.Kind{
	Verb:     "get",
	Doc:      `read a key, now or "at" the revision of an earlier step`,
	New:      func() plan.Args { return &getKey{} },
	Required: true,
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

func (p *putKey) txn() *txn                                      { return &txn{Put: p.keys(), request: p.request} }
func (p *putKey) Check(s *plan.Scope) error                      { return p.txn().Check(s) }
func (p *putKey) Apply(ctx context.Context, s *steps.Step) error { return p.txn().Apply(ctx, s) }

type deleteKey struct{ onKey }

func (d *deleteKey) txn() *txn                                      { return &txn{Delete: d.keys(), request: d.request} }
func (d *deleteKey) Check(s *plan.Scope) error                      { return d.txn().Check(s) }
func (d *deleteKey) Apply(ctx context.Context, s *steps.Step) error { return d.txn().Apply(ctx, s) }

type getKey struct {
	onKey
	At plan.Word `yaml:"at"`
}

func (g *getKey) txn() *txn                                      { return &txn{Get: g.keys(), At: g.At, request: g.request} }
func (g *getKey) Check(s *plan.Scope) error                      { return g.txn().Check(s) }
func (g *getKey) Apply(ctx context.Context, s *steps.Step) error { return g.txn().Apply(ctx, s) }
