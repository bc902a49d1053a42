package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func offers(t *testing.T, line string) []string {
	_, stdout, _ := call(t, "", append([]string{"__complete"}, strings.Split(line, " ")...)...)
	return strings.Fields(stdout)
}

func TestEveryCommandHasExamplesAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/commands.md")
	commands := offers(t, "")
	if err != nil || len(commands) == 0 {
		t.Fatal(commands, err)
	}
	for _, name := range commands {
		code, help, _ := call(t, "", name, "--help")
		_, description, _ := strings.Cut(help, "DESCRIPTION:")
		examples := regexp.MustCompile(`(?m)^(?: +|.*\| )sunder `+name+`\b(.*)$`).FindAllStringSubmatch(description, -1)
		if code != 0 || len(examples) == 0 {
			t.Errorf("sunder %s --help: exit %d, and no example in:\n%s", name, code, help)
		}
		flags := offers(t, name+" -")
		for _, example := range examples {
			for _, word := range strings.Fields(example[1]) {
				if strings.HasPrefix(word, "--") && !slices.Contains(flags, word) {
					t.Errorf("%s: there is no flag %s", example[0], word)
				}
			}
		}
		if !regexp.MustCompile("`" + name + "[ `]").Match(manual) {
			t.Errorf("docs/commands.md does not tell of %s", name)
		}
	}
	if _, help, _ := call(t, "", "--help"); !strings.Contains(help, "sunder run etcd") {
		t.Errorf("sunder --help has no example:\n%s", help)
	}
	if code, version, _ := call(t, "", "--version"); code != 0 || !regexp.MustCompile(`^sunder version \S+ \(go.* \w+/\w+\)\n$`).MatchString(version) {
		t.Errorf("sunder --version: exit %d, %q", code, version)
	}
}

func TestCompletionOffersWhatFits(t *testing.T) {
	for line, want := range map[string]string{
		"comp":                         "compose completion",
		"help sh":                      "shrink",
		"--v":                          "--version",
		"run --nem":                    "--nemesis",
		"run --json etcd-stale-r":      "etcd-stale-read",
		"run etcd --runtime ":          "local ssh",
		"run etcd --runtime=l":         "--runtime=local",
		"run etcd --nemesis kill,part": "kill,partition",
		"run etcd --workload reg":      "register",
		"run etcd --out ":              "",
		"run ./":                       "",
		"campaign ni":                  "nightly",
		"campaign nightly --system c":  "consul",
		"check --model cas":            "cas-register",
		"list f":                       "faults",
		"schema sy":                    "system",
		"nonsense ":                    "",
	} {
		if got := strings.Join(offers(t, line), " "); got != want {
			t.Errorf("sunder %s: offered %q, want %q", line, got, want)
		}
	}
}
