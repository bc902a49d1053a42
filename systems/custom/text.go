package custom

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
)

// text is a template. The zero value is the empty text.
type text struct {
	source string
	parsed *template.Template
}

var functions = template.FuncMap{
	"base64": func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"json": func(s string) (string, error) {
		quoted, err := json.Marshal(s)
		return string(quoted), err
	},
}

// place is how the template package begins its errors. The file's line says more.
var place = regexp.MustCompile(`^template: [\d:]*\s*(executing "" )?`)

func (t *text) UnmarshalText(source []byte) (err error) {
	t.source = string(source)
	t.parsed, err = template.New("").Funcs(functions).Option("missingkey=error").Parse(t.source)
	if err != nil {
		return errors.New("bad template: " + place.ReplaceAllString(err.Error(), ""))
	}
	return nil
}

func (t text) given() bool { return t.source != "" }

var (
	noField   = regexp.MustCompile(`can't evaluate field (\w+)`)
	noSetting = regexp.MustCompile(`no entry for key "(\w+)"`)
)

func (t text) render(v values) (string, error) {
	if t.parsed == nil {
		return "", nil
	}
	var out strings.Builder
	err := t.parsed.Execute(&out, v)
	if err == nil {
		return out.String(), nil
	}
	var valid []string
	if m := noField.FindStringSubmatch(err.Error()); m != nil {
		of := reflect.TypeFor[values]()
		if strings.HasSuffix(err.Error(), reflect.TypeFor[node]().String()) {
			of = reflect.TypeFor[node]()
		}
		for _, f := range reflect.VisibleFields(of) {
			if f.IsExported() {
				valid = append(valid, "."+f.Name)
			}
		}
		return "", nearest.Unknown("template value", "."+m[1], valid)
	}
	if m := noSetting.FindStringSubmatch(err.Error()); m != nil && strings.Contains(err.Error(), ".Roles.") {
		return "", nearest.Unknown("role", m[1], slices.Sorted(maps.Keys(v.Roles)))
	} else if m != nil {
		for key := range v.Set {
			valid = append(valid, key)
		}
		return "", nearest.Unknown("setting", m[1], valid)
	}
	return "", errors.New("bad template: " + place.ReplaceAllString(err.Error(), ""))
}

// renderAll leaves out what comes out empty, which makes an argument optional.
func renderAll(texts []text, v values) ([]string, error) {
	var all []string
	for _, t := range texts {
		s, err := t.render(v)
		if err != nil {
			return nil, err
		}
		if s != "" {
			all = append(all, s)
		}
	}
	return all, nil
}

// node is a member as templates see it.
type node struct {
	Name, Address, ID, Role string
	// Number is that of the slot: 2 for n2.
	Number  int
	Learner bool
	// Comma is "," for all but the last of a list.
	Comma string
}

func nodeOf(id history.Identity) node {
	number, _ := strconv.Atoi(strings.TrimPrefix(id.Node, "n")) // 0 before there is a node
	return node{Name: id.Name, Address: id.Addr, ID: id.ID, Role: id.Kind, Number: number}
}

// values is all that a template can name.
type values struct {
	node
	Set                map[string]string
	DataDir, ConfigDir string
	Founder, Forced    bool
	// First is the first node of the first cluster.
	First node
	// Members includes the node itself, and Peers does not.
	Members, Peers []node
	// Roles has the members of each role.
	Roles map[string][]node

	// Member is the one that a request is about.
	Member          node
	Key, Value, Old string
	// Backup is the file that holds a backup, and Token differs for each restore.
	Backup, Token string
}

func commas(nodes []node) []node {
	for i := range len(nodes) - 1 {
		nodes[i].Comma = ","
	}
	return nodes
}

// pattern is a regular expression. The zero value matches nothing.
type pattern struct{ re *regexp.Regexp }

func (p *pattern) UnmarshalText(source []byte) (err error) {
	if len(source) == 0 {
		return errors.New("an empty pattern would match everything: leave it out")
	}
	p.re, err = regexp.Compile(string(source))
	if err != nil {
		return fmt.Errorf("not a regular expression: %w", err)
	}
	return nil
}

func (p pattern) matches(s string) bool { return p.re != nil && p.re.MatchString(s) }
