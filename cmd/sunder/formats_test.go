package main

import (
	"cmp"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// specified are the headings of docs/formats.md that have a table of keys, in its order.
var specified = []struct {
	heading string
	of      reflect.Type
}{
	{"Scenario", reflect.TypeFor[plan.Scenario]()},
	{"A step of a scenario", reflect.TypeFor[plan.Step]()},
	{"Header", reflect.TypeFor[history.Header]()},
	{"Event", reflect.TypeFor[history.Event]()},
	{"Operation", reflect.TypeFor[history.Op]()},
	{"Step", reflect.TypeFor[history.Step]()},
	{"Member", reflect.TypeFor[history.Member]()},
	{"Result", reflect.TypeFor[results.Result]()},
	{"Finding", reflect.TypeFor[checkers.Finding]()},
	{"campaign.json", reflect.TypeFor[campaign.Summary]()},
}

func TestTheSpecifiedKeysAreThoseOfTheTypes(t *testing.T) {
	doc, err := os.ReadFile("../../docs/formats.md")
	if err != nil {
		t.Fatal(err)
	}
	told := map[reflect.Type]bool{reflect.TypeFor[time.Time](): true}
	for _, s := range specified {
		told[s.of] = true
	}
	for _, s := range specified {
		inDoc, inType := keysUnder(string(doc), s.heading), keysOf(s.of, "", told)
		for _, key := range inType {
			if !slices.Contains(inDoc, key) {
				t.Errorf("docs/formats.md, %s: the key %s is missing", s.heading, key)
			}
		}
		for _, key := range inDoc {
			if !slices.Contains(inType, key) {
				t.Errorf("docs/formats.md, %s: %v has no key %s", s.heading, s.of, key)
			}
		}
	}
}

// keysOf lists the paths in a struct. It spells out a nested type only the first time.
func keysOf(t reflect.Type, prefix string, told map[reflect.Type]bool) (keys []string) {
	for _, f := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(cmp.Or(f.Tag.Get("json"), f.Tag.Get("yaml")), ",")
		if !f.IsExported() || f.Anonymous || key == "-" {
			continue
		}
		key = prefix + cmp.Or(key, f.Name)
		inner := f.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() != reflect.Struct || told[inner] {
			keys = append(keys, key)
			continue
		}
		told[inner] = true
		keys = append(keys, keysOf(inner, key+".", told)...)
	}
	return keys
}

// keysUnder reads the first column of a section's table.
func keysUnder(doc, heading string) (keys []string) {
	_, section, _ := strings.Cut(doc, "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	var parent string
	for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
		for _, span := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
			key := span[1]
			if strings.HasPrefix(key, ".") {
				key = parent + key
			}
			keys, parent = append(keys, key), key[:max(0, strings.LastIndex(key, "."))]
		}
	}
	return keys
}
