package main

import (
	"fmt"
	"os"
	"path"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// pageOfVerbs gives the page that describes a verb, by the package of its arguments.
var pageOfVerbs = map[string]string{
	"network": "faults.md", "process": "faults.md", "clock": "faults.md", "disk": "faults.md",
	"flow": "scenarios.md", "plan": "scenarios.md", "membership": "scenarios.md",
	"point": "crash-points.md", "recovery": "recovery.md", "requests": "workloads.md",
}

// namedIn returns the names that a page puts in backquotes, either alone or as a key, as in `kill: {nodes: n2}`.
func namedIn(t *testing.T, page string) map[string]bool {
	t.Helper()
	doc, err := os.ReadFile("../../docs/" + page)
	expect.NoError(t, err)
	prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(string(doc), "")
	names := map[string]bool{}
	key := regexp.MustCompile(`([\w-]+):`)
	for _, span := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(prose, -1) {
		names[span[1]] = true
		for _, match := range key.FindAllStringSubmatch(span[1], -1) {
			names[match[1]] = true
		}
	}
	return names
}

func TestTheManualNamesEveryVerbAndArgument(t *testing.T) {
	for _, kind := range nemesis.Kinds() {
		args := reflect.ValueOf(kind.New()).Elem()
		page, ok := pageOfVerbs[path.Base(args.Type().PkgPath())]
		if !ok {
			t.Fatalf("pageOfVerbs has no page for %s, of %s", kind.Verb, args.Type().PkgPath())
		}
		if kind.Verb == "exec" { // It is among the process verbs, but it is no fault.
			page = "scenarios.md"
		}
		named := namedIn(t, page)
		if !named[kind.Verb] {
			t.Errorf("docs/%s does not name the verb %s", page, kind.Verb)
		}
		for _, key := range yamlfile.Keys(args) {
			if !named[key] {
				t.Errorf("docs/%s does not name the argument %s of %s", page, key, kind.Verb)
			}
		}
	}
}

func TestTheManualNamesEveryWorkloadAndProperty(t *testing.T) {
	options := harness.Options{Systems: program().Systems, Runtime: local.New()}
	pageOf := map[string]string{"replicas-agree": "workloads.md", "must-succeed": "scenarios.md", "recovery": "recovery.md"}
	named := namedIn(t, "workloads.md")
	for _, w := range options.AllWorkloads() {
		if !named[w.Name] {
			t.Errorf("docs/workloads.md does not name the workload %s", w.Name)
		}
		for _, property := range w.Properties {
			pageOf[property] = "workloads.md"
		}
	}

	// The error for an unknown property lists the known ones.
	_, err := harness.Prepare(&plan.Scenario{System: "etcd", Expect: []plan.Word{"?"}}, options)
	_, known, listed := strings.Cut(strings.TrimSuffix(fmt.Sprint(err), ")"), "(valid: ")
	if !listed {
		t.Fatal(err)
	}
	for property := range strings.SplitSeq(known, ", ") {
		page, ok := pageOf[property]
		if !ok {
			page = "properties.md"
		}
		if !namedIn(t, page)[property] {
			t.Errorf("docs/%s does not name the property %s", page, property)
		}
	}
}
