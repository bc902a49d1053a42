package imported

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/history/jepsen"
)

// A model is one kind of object that a file can be a history of.
type model struct {
	name  string
	funcs []string
	judge func(context.Context, *file, linearizability.Budget) (checkers.Report, error)
	// takes says which of the options apply.
	takes option
}

type option uint8

const (
	takesKeys option = 1 << iota
	takesInitial
	takesConsistency
	takesBalances
)

var models = []model{
	{"register", []string{"read", "write"}, judgeRegisters, takesKeys | takesInitial},
	{"cas-register", []string{"read", "write", "cas"}, judgeRegisters, takesKeys | takesInitial},
	{"mutex", []string{"acquire", "release"}, judgeMutexes, takesKeys},
	{"multi-register", []string{"txn"}, judgeMultiRegisters, takesKeys | takesInitial},
	{"kv", []string{"get", "put", "append"}, judgeKV, takesKeys},
	{"set", []string{"add", "read"}, judgeFinalSets, takesKeys},
	{"set-full", []string{"add", "read"}, judgeFullSets, takesKeys},
	{"counter", []string{"add", "read"}, judgeCounters, takesKeys},
	{"bank", []string{"read", "transfer"}, judgeBank, takesBalances},
	// Tests name their transactions as they like, and Elle does not look at the names.
	{"list-append", nil, judgeLists, takesConsistency},
	{"rw-register", nil, judgeRWRegisters, takesConsistency},
}

// Models lists the names that Options.Model takes.
func Models() []string {
	var names []string
	for _, m := range models {
		names = append(names, m.name)
	}
	return names
}

func modelNamed(name string) (model, error) {
	for _, m := range models {
		if m.name == name {
			return m, nil
		}
	}
	return model{}, fmt.Errorf("unknown model %q: the models are %s", name, strings.Join(Models(), ", "))
}

// checkOptions refuses an option that would have no effect.
func (m model) checkOptions(o Options) error {
	switch {
	case o.Initial != "" && m.takes&takesInitial == 0:
		return fmt.Errorf("the model %s takes no initial value", m.name)
	case o.Consistency != "" && m.takes&takesConsistency == 0:
		return fmt.Errorf("the model %s takes no consistency level: only list-append and rw-register do", m.name)
	case (o.Total != nil || o.NegativeBalances) && m.takes&takesBalances == 0:
		return fmt.Errorf("the model %s has no balances: only bank does", m.name)
	}
	return nil
}

// infer names the one model that the operations fit.
func (f *file) infer() (string, error) {
	var funcs []string
	fitting := slices.Clone(models)
	for op := range f.Ops() {
		name, _ := f.Name(op.F)
		if slices.Contains(funcs, name) {
			continue
		}
		funcs = append(funcs, name)
		fitting = slices.DeleteFunc(fitting, func(m model) bool { return !slices.Contains(m.funcs, name) })
		if len(fitting) == 0 {
			return "", badAt(op.Call, "no model has the functions %s: the models are %s",
				jepsen.Brief(strings.Join(funcs, ", ")), strings.Join(Models(), ", "))
		}
	}
	switch {
	case slices.Contains(funcs, "add"):
		return f.inferAdditive()
	case slices.Contains(funcs, "txn"):
		return "multi-register", nil
	case len(funcs) == 1 && funcs[0] == "read" && f.readsBalances():
		return "bank", nil
	case len(funcs) == 1 && funcs[0] == "read":
		return "", errors.New("a history of nothing but reads fits several models: name one with --model")
	}
	return fitting[0].name, nil
}

// inferAdditive tells a counter from a set by what is read, and a set that is
// read at the end from one that is read throughout.
func (f *file) inferAdditive() (string, error) {
	var numbers, collections, readEarly bool
	read := map[int32]bool{}
	err := f.each(func(op operation) error {
		switch {
		case op.f == "read" && op.ok():
			_, isNumber := f.Int(op.value)
			numbers, collections, read[op.key] = numbers || isNumber, collections || op.value.IsCollection(), true
		case op.f == "add" && read[op.key]:
			readEarly = true
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case numbers == collections:
		return "", errors.New("the reads do not show whether this is a counter or a set: name the model with --model")
	case numbers:
		return "counter", nil
	case readEarly:
		return "set-full", nil
	default:
		return "set", nil
	}
}

// A tally counts the successes that a pass needs: something must have been
// changed, and something observed.
type tally struct{ changes, observations int }

func (t *tally) add(op operation, changes, observes bool) {
	if op.Outcome() == history.OK && changes {
		t.changes++
	}
	if op.Outcome() == history.OK && observes {
		t.observations++
	}
}

func (t tally) weigh(r checkers.Report) checkers.Report {
	switch {
	case t.observations == 0:
		doubt(r, "no read succeeded")
	case t.changes == 0:
		doubt(r, "no write succeeded")
	}
	return r
}
