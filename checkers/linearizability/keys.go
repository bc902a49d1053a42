package linearizability

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of the property that this package judges.
const Property = "linearizability"

// A breach is the first violation on one key.
type breach struct {
	kind string
	// at is the position from which the key's history is impossible.
	at int
	// explain is put off, because only the earliest breach of a kind is told.
	explain func() checkers.Finding
}

// firstShare is the memory for a first try at each key. Most keys need far
// less, and a hard one must not use up the time before the others are seen.
const firstShare = 64 << 20

// checkKeys judges keys in parallel. Those that outgrow their share of memory
// are tried again with more, and in the end one at a time with all of it.
func checkKeys(ctx context.Context, keys, ops int, b Budget, check func(ctx context.Context, key int, memory int64) (*breach, error)) checkers.Report {
	b = b.OrDefault()
	ctx, cancel := context.WithTimeout(ctx, b.Time)
	defer cancel()

	breaches, errs := make([]*breach, keys), make([]error, keys)
	open := make([]int, keys)
	for i := range open {
		open[i] = i
	}
	workers := max(1, min(runtime.GOMAXPROCS(0), keys))
	share := b.Memory / int64(workers)
	if keys > workers {
		share = min(share, firstShare)
	}
	for {
		inParallel(open, workers, func(key int) {
			errs[key] = ctx.Err()
			if errs[key] == nil {
				breaches[key], errs[key] = check(ctx, key, share)
			}
		})
		open = slices.DeleteFunc(open, func(key int) bool { return !errors.Is(errs[key], errMemory) })
		broken := slices.ContainsFunc(breaches, func(b *breach) bool { return b != nil })
		if len(open) == 0 || share == b.Memory || broken {
			return report(breaches, errs, ops, b)
		}
		workers = min(workers, len(open))
		if b.Memory/int64(workers) <= share {
			workers = 1
		}
		share = b.Memory / int64(workers)
	}
}

func inParallel(keys []int, workers int, do func(key int)) {
	var (
		next atomic.Int64
		wg   sync.WaitGroup
	)
	work := func() {
		for i := next.Add(1); i <= int64(len(keys)); i = next.Add(1) {
			do(keys[i-1])
		}
	}
	for range workers - 1 {
		wg.Go(work)
	}
	work()
	wg.Wait()
}

func report(breaches []*breach, errs []error, ops int, b Budget) checkers.Report {
	keys := count(len(breaches), "key")
	breaches = slices.DeleteFunc(breaches, func(b *breach) bool { return b == nil })
	errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
	p := checkers.Property{Name: Property, Status: checkers.Held, Detail: count(ops, "operation") + " on " + keys}
	switch {
	case len(breaches) > 0:
		p.Status, p.Detail = checkers.Broken, fmt.Sprintf("broken on %d of %s", len(breaches), keys)
		if len(errs) > 0 {
			p.Detail += fmt.Sprintf(", with %d left undecided", len(errs))
		}
	case len(errs) > 0:
		p.Status, p.Detail = checkers.Undecided, fmt.Sprintf("%s on %d of %s", b.excuse(errs[0]), len(errs), keys)
	}

	slices.SortFunc(breaches, func(a, b *breach) int { return cmp.Compare(a.at, b.at) })
	alike := map[string]int{}
	for _, b := range breaches {
		alike[b.kind]++
	}
	r := checkers.Report{Properties: []checkers.Property{p}, GaveUp: len(errs) > 0}
	for _, b := range breaches {
		n := alike[b.kind]
		if n == 0 {
			continue
		}
		delete(alike, b.kind)
		f := b.explain()
		f.Property, f.Kind = Property, b.kind
		if n > 1 {
			f.Summary += fmt.Sprintf(" (likewise on %s)", count(n-1, "other key"))
		}
		r.Findings = append(r.Findings, f)
	}
	return r
}

var count = text.Plural
