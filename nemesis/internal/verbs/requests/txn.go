package requests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/workloads"
)

// Txn is the verb "txn".
var Txn = plan.Kind{
	Verb:     "txn",
	Doc:      "put, delete and get several keys in one transaction",
	New:      func() plan.Args { return &txn{} },
	Required: true,
}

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

func (t *txn) Apply(ctx context.Context, s *steps.Step) error {
	at, err := scriptOf(s.Runner).revision(t.At)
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
			attempt[i].Value = scriptOf(s.Runner).value()
		}
		return session.Apply(ctx, attempt...)
	})
}
