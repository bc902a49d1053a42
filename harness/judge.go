package harness

import (
	"context"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/availability"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/checkers/replicas"
	"github.com/sunder-harness/sunder/checkers/revisions"
	"github.com/sunder-harness/sunder/harness/internal/mustsucceed"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
)

// Judge checks a run's history with the checkers of its workloads, and those of
// membership, replicas and availability. Of the options it needs only Systems,
// Workloads, Checkers and Budget.
func Judge(ctx context.Context, h *history.History, o Options) checkers.Judgement {
	all := []checkers.Checker{membership.Checker(), replicas.Checker(), availability.Checker(), revisions.Scripted(nemesis.Scripted)}
	all = append(all, checkers.Func(mustsucceed.Check))
	for _, name := range h.Header.Workloads {
		all = append(all, o.checkerOf(name))
	}
	for _, own := range o.Checkers {
		all = append(all, own)
	}
	j := checkers.Judge(ctx, h, all...)
	j.Properties = merge(j.Properties)
	return j
}

// merge lists once a property that several workloads bear on. The worst status stands.
func merge(properties []checkers.Property) []checkers.Property {
	merged := properties[:0]
	for _, p := range properties {
		switch i := slices.IndexFunc(merged, func(m checkers.Property) bool { return m.Name == p.Name }); {
		case i < 0:
			merged = append(merged, p)
		case merged[i].Status == p.Status:
			merged[i].Detail += "; " + p.Detail
		case merged[i].Status == checkers.Held || p.Status == checkers.Broken:
			merged[i] = p
		}
	}
	return merged
}

func (o Options) checkerOf(workload string) checkers.Checker {
	for _, w := range o.AllWorkloads() {
		if w.Name == workload {
			return w.Checker(o.Budget)
		}
	}
	return checkers.Func(func(context.Context, *history.History) checkers.Report {
		return checkers.Report{Properties: []checkers.Property{
			{Name: workload, Status: checkers.Undecided, Detail: "this program has no checker for the workload"},
		}}
	})
}

// properties lists every property that a run can break.
func (o Options) properties() []string {
	names := append(membership.Properties(), replicas.Property, availability.Property, mustsucceed.Property)
	for _, w := range o.AllWorkloads() {
		for _, name := range w.Properties {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	for _, own := range o.Checkers {
		names = append(names, own.Properties...)
	}
	return names
}
