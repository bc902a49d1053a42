package fleet

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/servertest"
	"github.com/sunder-harness/sunder/workloads"
)

func connectTo(t *testing.T, node systems.Endpoint) *conn {
	c := new(adapter).Connect(node).(*conn)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func sessionOn(t *testing.T, answers ...servertest.Answer) *workloads.Session {
	log, err := history.NewWriter(io.Discard, history.Header{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return (&workloads.Recorder{Log: log, Timeout: time.Minute}).Session("units", "n1", connectTo(t, servertest.HTTP(t, answers...)))
}

func TestOnlyARefusalMeansThatAUnitWasNotSubmitted(t *testing.T) {
	type answers = []servertest.Answer
	for name, c := range map[string]struct {
		answers answers
		want    history.Outcome
	}{
		"created":             {answers{{Status: 201}}, history.OK},
		"the node is down":    {nil, history.Fail},
		"it is not admitted":  {answers{{Status: 503}}, history.Fail},
		"its etcd has failed": {answers{{Status: 500}}, history.Unknown},
		"it hangs up":         {answers{servertest.HangUp}, history.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			if op := submit(t.Context(), sessionOn(t, c.answers...), "u1.service"); op.Outcome != c.want || !op.Writes() {
				t.Errorf("got %+v, want a write that is %s", op, c.want)
			}
		})
	}
}

func TestLocatingAUnitIsNoWrite(t *testing.T) {
	op := locate(t.Context(), sessionOn(t, servertest.Answer{Status: 200, Body: `{"machineID":"m"}`}), "u1.service")
	if op.Outcome != history.OK || op.Value != "m" || op.Writes() {
		t.Errorf("got %+v", op)
	}
}

func TestAWriteIsNotSentThroughAClone(t *testing.T) {
	node := servertest.Down()
	node.Node.CloneOf = "n1"
	err := connectTo(t, node).Write(t.Context(), "k", "1")
	if workloads.OutcomeOf(err) != history.Fail || !strings.HasPrefix(err.Error(), "not sent") {
		t.Errorf("%v makes it %s", err, workloads.OutcomeOf(err))
	}
}
