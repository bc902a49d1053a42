package harness

import (
	"cmp"
	"errors"
	"slices"

	"github.com/sunder-harness/sunder/checkers/transactions"
	"github.com/sunder-harness/sunder/workloads"
)

// consistency is the isolation level that the run's transactions are held to.
func (j *Job) consistency() string {
	return cmp.Or(j.Scenario.Consistency, j.adapter.Rules().Consistency)
}

func (j *Job) checkConsistency() error {
	err := transactions.CheckLevel(j.consistency())
	judged := slices.ContainsFunc(j.workloads, func(w workloads.Workload) bool { return slices.Contains(w.Properties, transactions.Property) })
	if err == nil && j.Scenario.Consistency != "" && !judged {
		err = errors.New("a consistency level is given, and the run has no workload of transactions, such as append")
	}
	if err != nil {
		return j.Scenario.ErrorAt("consistency", err)
	}
	return nil
}
