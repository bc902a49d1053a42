package yamlfile

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

type sample struct {
	Format    int      `yaml:"format"`
	Name      string   `yaml:"name"`
	Words     []Word   `yaml:"words"`
	TimeLimit Duration `yaml:"time-limit"`
	Set       Settings `yaml:"set"`
	Parts     []sample `yaml:"parts"`
}

func read(text string) (sample, error) {
	var s sample
	source, err := Read("f.yaml", strings.NewReader(text), &s)
	return s, cmp.Or(source.CheckFormat("sample", s.Format, 1), err)
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	want := sample{Name: "3.10", Words: []Word{"a", "b"}, TimeLimit: Duration(90 * time.Second), Set: Settings{"a.b": "false"}}
	utf16 := func(order unicode.Endianness) func(string) (string, error) {
		return unicode.UTF16(order, unicode.UseBOM).NewEncoder().String
	}
	encodings := []func(string) (string, error){
		unicode.UTF8.NewEncoder().String, unicode.UTF8BOM.NewEncoder().String, utf16(unicode.LittleEndian), utf16(unicode.BigEndian),
	}
	rapid.Check(t, func(t *rapid.T) {
		oneOf := func(spellings ...string) string { return rapid.SampledFrom(spellings).Draw(t, "spelling") }
		lines := rapid.Permutation([]string{
			oneOf("name: 3.10", `Name: "3.10"  `, "<<: {name: 3.10, words: c}"),
			oneOf("words: [a, b]", "WORDS: A, b", "words:\n- a\n- B # why"),
			oneOf("time-limit: ", "Time_Limit: ") + oneOf("90", "90 s", "1m30s", "1M 30S", "1.5m"),
			oneOf("set: {a.b: false}", "set:\n    a:\n        b: False", "set: {a: &x {b: FALSE}}"),
		}).Draw(t, "lines")
		text := strings.ReplaceAll(oneOf("", "---\n", "# é\n\n")+strings.Join(lines, "\n")+oneOf("", "\n"), "\n", oneOf("\n", "\r\n", "\r"))
		saved, _ := encodings[rapid.IntRange(0, len(encodings)-1).Draw(t, "encoding")](text)
		if got, err := read(saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q: read as %+v, %v", text, got, err)
		}
	})
}

// lines repeats a line, in which %[1]d counts from 1 and %[2]d from 0.
func lines(format string, count int) string {
	var b strings.Builder
	for i := range count {
		fmt.Fprintf(&b, format+"\n", i+1, i)
	}
	return b.String()
}

func TestInputPastALimitIsRefused(t *testing.T) {
	const (
		tooDeep   = "nests deeper than 32 levels"
		tooMany   = "expands to more than 500000 values"
		tooLong   = "expands to more than 16 MiB"
		manyKeys  = "more than 1000 keys"
		fourTimes = "[*a%[2]d, *a%[2]d, *a%[2]d, *a%[2]d]"
	)
	indented := "set:\n"
	for i := range maxDepth {
		indented += strings.Repeat(" ", i+1) + "a:\n"
	}
	for name, c := range map[string]struct{ text, want string }{
		"size":               {"#" + strings.Repeat("x", maxBytes), "larger than 1 MiB"},
		"brackets":           {"set: " + strings.Repeat("[", 9999), tooDeep},
		"dashes":             {strings.Repeat("- ", 9999), tooDeep},
		"indentation":        {indented, tooDeep},
		"a list in itself":   {"parts: &a [{parts: *a}]", tooDeep},
		"a merge of itself":  {"parts: &a {<<: *a}", tooDeep},
		"settings in itself": {"set: &a {b: *a}", tooDeep},
		"keys":               {"set:\n" + lines(" k%[1]d: %[2]d", maxKeys+1), manyKeys},
		"keys in braces":     {"set: {" + lines(" k%[1]d-%[2]d,", maxKeys+1) + "}", manyKeys},
		"entries":            {"words:\n" + strings.Repeat("-\n", maxEntries), "more than 100000 keys and list entries"},
		"aliases of lists":   {"parts:\n- &a0 {}\n" + lines("- &a%[1]d {parts: "+fourTimes+"}", 14), "expands to more than"},
		"aliases in merges":  {"parts:\n- &a0 {}\n" + lines("- &a%[1]d {<<: "+fourTimes+"}", 14), tooMany},
		"aliases of commas":  {"name: &a " + strings.Repeat("a,", 9999) + "\nparts:\n" + strings.Repeat("- words: *a\n", 99), tooMany},
		"aliases of a text":  {"name: &a " + strings.Repeat("a", 99999) + "\nparts:\n" + strings.Repeat("- name: *a\n", 999), tooLong},
		"a long prefix":      {"set:\n " + strings.Repeat("a", 99999) + ":\n" + lines("  k%[1]d: %[2]d", 999), tooLong},
	} {
		if _, err := read(c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.want)
		}
	}
}

func TestLongFilesWithinTheLimitsAreRead(t *testing.T) {
	got, err := read("set:\n" + lines("  k%[1]d: %[2]d", maxKeys) + "parts:\n" + lines("- name: %[1]d\n  words: [a, %[2]d]\n  set:\n    a: b", 2*maxKeys) + "name: last")
	if err != nil || len(got.Set) != maxKeys || len(got.Parts) != 2*maxKeys || got.Name != "last" {
		t.Errorf("read %d settings and %d parts: %v", len(got.Set), len(got.Parts), err)
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"words:\n\t- a":                        "f.yaml:2: not valid YAML: the line is indented with a tab",
		"name: caf\xe9":                        "save it as UTF-8",
		"name: a\nNAME: b":                     `f.yaml:2: the key "NAME" is given twice`,
		"novel: 1\nformat: 2":                  "f.yaml:2: sample format 2 is newer than this sunder",
		"format: -1":                           "not a version of the sample format",
		"words:\n" + strings.Repeat("-\n", 40): "the list has an empty entry",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
