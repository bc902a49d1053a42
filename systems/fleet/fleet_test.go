package fleet

import (
	"net/http"
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/servertest"
	"github.com/sunder-harness/sunder/workloads"
)

func TestRulesFollowFleetsTimers(t *testing.T) {
	rules := func(key, value string) (history.Rules, error) {
		a, err := configure(systems.Config{Extra: []systems.KeyValue{{Key: key, Value: value}}})
		if err != nil {
			return history.Rules{}, err
		}
		return a.Rules(), nil
	}
	for key, value := range map[string]string{"agent_ttl": "100s", "engine_reconcile_interval": "20"} {
		if r, err := rules(key, value); err != nil || r.Window.Seconds() <= 100 || r.Deadline <= r.Window {
			t.Errorf("%s=%s makes a timer of 100 s, and gives %+v (%v)", key, value, r, err)
		}
		if _, err := rules(key, "soon"); err == nil {
			t.Errorf("%s=soon was accepted", key)
		}
	}
}

func TestEachNodeGetsTheEtcdThatCanStart(t *testing.T) {
	n1 := history.Identity{Node: "n1", Name: "n1", Addr: "10.0.0.1"}
	n2 := history.Identity{Node: "n2", Name: "n2", Addr: "10.0.0.2"}
	n3 := history.Identity{Node: "n3", Name: "n3", Addr: "10.0.0.3"}
	clone := n3
	clone.CloneOf = "n1"
	for name, c := range map[string]struct {
		launch systems.Launch
		want   []string
	}{
		"a founder that is a clone": {
			systems.Launch{Self: clone, Founder: true, First: []history.Identity{n1, n2, n3}, Members: []history.Identity{n1}},
			[]string{"--initial-cluster-state=new", initialCluster([]history.Identity{n3, n1, n2})},
		},
		"a joiner": {
			systems.Launch{Self: n3, First: []history.Identity{n1, n2}, Members: []history.Identity{n2, n3}},
			[]string{"--initial-cluster-state=existing", initialCluster([]history.Identity{n3, n2})},
		},
		"a later clone": {
			systems.Launch{Self: clone, Members: []history.Identity{n1}},
			[]string{"--proxy=on", initialCluster([]history.Identity{n1})},
		},
	} {
		for _, want := range c.want {
			if got := etcdArgs(c.launch); !slices.Contains(got, want) {
				t.Errorf("%s starts with %q, which lacks %s", name, got, want)
			}
		}
	}
}

func TestOutcomesOfCompareAndSet(t *testing.T) {
	for _, c := range []struct {
		status       int
		reply, found string
		want         history.Outcome
	}{
		{http.StatusOK, `{}`, "1", history.OK},
		{http.StatusPreconditionFailed, `{"errorCode":101,"cause":"[1 != 17]"}`, "17", history.OK},
		{http.StatusNotFound, `{"errorCode":100}`, "", history.OK},
		{http.StatusPreconditionFailed, `{"errorCode":101,"cause":"in other words"}`, "", history.Fail},
		{http.StatusPreconditionFailed, `{"errorCode":101,"cause":"[1 != 1]"}`, "", history.Fail},
		{http.StatusPreconditionFailed, `{"errorCode":105}`, "", history.Fail},
		{http.StatusInternalServerError, `{"errorCode":300,"cause":"etcdserver: request timed out"}`, "", history.Unknown},
		{http.StatusNotFound, `404 page not found`, "", history.Unknown},
	} {
		node := servertest.HTTP(t, servertest.Answer{Status: c.status, Body: c.reply})
		found, err := connectTo(t, node).CompareAndSet(t.Context(), "k", "1", "2")
		if got := workloads.OutcomeOf(err); got != c.want || err == nil && found != c.found {
			t.Errorf("the answer %s gives %s and %q, want %s and %q", c.reply, got, found, c.want, c.found)
		}
	}
}

func TestAnExpiredMachineIsNotInTheRegistry(t *testing.T) {
	machines := servertest.Answer{Status: http.StatusOK, Body: `{"node":{"nodes":[
		{"key":"/m/a","nodes":[{"key":"/m/a/metadata"},{"key":"/m/a/object","value":"{\"ID\":\"a\",\"PublicIP\":\"10.0.0.1\"}"}]},
		{"key":"/m/b"}]}}`}
	noLease := servertest.Answer{Status: http.StatusNotFound, Body: `{"errorCode":100}`}
	view, err := connectTo(t, servertest.HTTP(t, machines, noLease)).View(t.Context(), registryLayer)
	if want := []history.Member{{ID: "a", Addr: "10.0.0.1", Status: history.Alive}}; err != nil || !slices.Equal(view.Members, want) {
		t.Errorf("got %+v (%v), want %+v", view.Members, err, want)
	}
}
