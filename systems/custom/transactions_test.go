package custom

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func TestThePromisedLevelFollowsTheSettings(t *testing.T) {
	const driven = smallest + "driver: {run: [sh], ports: [80]}\nsettings: {level: [serializable, typo]}\n"
	system, err := Load(write(t, driven+`append: {txn: driver, consistency: "{{.Set.level}}"}`))
	if err != nil {
		t.Fatal(err)
	}
	a, err := system.Configure(systems.Config{Own: map[string]string{"level": "serializable"}})
	if err != nil || a.Rules().Consistency != "serializable" || !workloads.Has[workloads.Lists](a.Connect(systems.Endpoint{})) {
		t.Errorf("got %+v, %v", a, err)
	}
	_, err = system.Configure(systems.Config{Own: map[string]string{"level": "typo"}})
	if err == nil || !strings.Contains(err.Error(), `:9: unknown consistency level "typo": the levels are`) {
		t.Errorf("got %v", err)
	}
	for section, want := range map[string]string{
		`append: {txn: "POST :80/txn"}`:              ":9: transactions go through the driver",
		`append: {consistency: serializable}`:        ":9: transactions go through the driver",
		`append: {txn: {ask: driver, accept: gone}}`: `:9: a transaction cannot "accept"`,
	} {
		if _, err := Load(write(t, driven+section)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", section, err)
		}
	}
}

var askedTxn = []workloads.ListOp{{Key: "1"}, {Key: "2", Append: true, Element: 5}, {Key: "2"}}

var txnAnswers = map[string]string{
	`{"txn": [["r", "1", []], ["append", "2", 5], ["r", "2", [4, 5]]]}`:    "[[] [4 5]]",
	`{"txn": [["r", "1", null], ["append", "2", 5], ["r", "2", [5]]]}`:     `operation 1 of "txn" must read a list`,
	`{"txn": [["r", "1", []], ["append", "2", 5], ["r", "2", ["5"]]]}`:     `operation 3 of "txn" must read a list`,
	`{"txn": [["r", "1", []], ["append", "2", 5], ["r", "2", [null, 5]]]}`: `operation 3 of "txn" has a null`,
	`{"txn": [["r", "2", [5]], ["append", "2", 5], ["r", "1", []]]}`:       `operation 1 of "txn" is not [f, "1", value]`,
	`{"txn": [["r", "1", []], ["r", "2", [5]]]}`:                           `repeats every operation`,
	`{"outcome": "ok"}`: `repeats every operation`,
}

func TestADriversTransactionIsNeverGuessedAt(t *testing.T) {
	for answer, want := range txnAnswers {
		if got := fmt.Sprint(readsOf(answer, askedTxn)); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
}

func FuzzReadsOf(f *testing.F) {
	for answer := range txnAnswers {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer string) {
		if reads, err := readsOf(answer, askedTxn); err == nil && len(reads) != 2 {
			t.Errorf("got %v for two reads", reads)
		}
	})
}
