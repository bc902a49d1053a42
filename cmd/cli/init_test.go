package cli

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis"
)

func TestInitWritesASystemAndNeverReplacesOne(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, want := range []int{0, exitBadInput} {
		var out strings.Builder
		if code := (Program{}).Run(t.Context(), []string{"init", "db/Mine"}, nil, &out, &out); code != want {
			t.Fatalf("exit %d, want %d: %s", code, want, &out)
		}
	}
	if sc, isSystem, err := (Program{}).target("db/Mine.yaml"); err != nil || !isSystem || sc.SystemFile() != "db/Mine.yaml" {
		t.Errorf("the file is not taken for a system: %v", err)
	}
	if err := os.WriteFile("db/nightly.yaml", []byte("runs: [Mine.yaml]"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"db/nightly.yaml", "db/Mine.yaml"} {
		if file, _, err := (Program{}).campaignFile(name); err != nil || file.Runs[0].System[0] != "db/Mine.yaml" {
			t.Errorf("as a campaign, %s gives %+v, %v", name, file, err)
		}
	}
}

func TestTheScenarioSchemaHasEveryVerb(t *testing.T) {
	p := Program{OwnFaults: []nemesis.Fault{{Verb: "litter"}}}
	var scenario yamlfile.Schema
	if err := json.Unmarshal(p.schemas()[0].text, &scenario); err != nil {
		t.Fatal(err)
	}
	step := scenario.Definitions["step"].AnyOf[0].Properties
	for _, key := range []string{"partition", "litter", "when", "for"} {
		if step[key] == nil {
			t.Errorf("a step cannot have %q", key)
		}
	}
}
