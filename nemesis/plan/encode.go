package plan

import (
	"encoding"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Marshal writes the scenario as a person would: a line for each key, and a
// step's arguments beside its verb. Parse reads it back unchanged, but for
// the secrets among its settings, which are left out.
func (s *Scenario) Marshal() []byte {
	var b strings.Builder
	for line := range strings.Lines(s.Comment) {
		fmt.Fprintln(&b, strings.TrimSpace("# "+line))
	}
	writeBlock(&b, reflect.ValueOf(s).Elem(), "")
	return []byte(b.String())
}

func writeBlock(b *strings.Builder, v reflect.Value, indent string) {
	for _, f := range given(v) {
		switch value := f.Value.Interface().(type) {
		case []Step:
			fmt.Fprintf(b, "%s%s:\n", indent, f.Key)
			for _, step := range value {
				fmt.Fprintf(b, "%s  - %s: %s\n", indent, step.Verb, flow(reflect.ValueOf(step.Args)))
				writeBlock(b, reflect.ValueOf(step), indent+"    ")
			}
		case *Control:
			fmt.Fprintf(b, "%s%s:\n", indent, f.Key)
			writeBlock(b, f.Value.Elem(), indent+"  ")
		default:
			fmt.Fprintf(b, "%s%s: %s\n", indent, f.Key, flow(f.Value))
		}
	}
}

// given lists the fields that say something.
func given(v reflect.Value) []yamlfile.Field {
	return slices.DeleteFunc(yamlfile.Fields(v), func(f yamlfile.Field) bool {
		kind := f.Value.Kind()
		return f.Value.IsZero() || (kind == reflect.Map || kind == reflect.Slice) && f.Value.Len() == 0
	})
}

func flow(v reflect.Value) string {
	var parts []string
	switch value := v.Interface().(type) {
	case Nodes:
		return value.flow()
	case Settings:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, quote(key)+": "+quote(secret.Mask(key, value[key])))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case encoding.TextMarshaler:
		text, _ := value.MarshalText() // the format's own types cannot fail
		return quote(string(text))
	}
	switch v.Kind() {
	case reflect.Pointer:
		return flow(v.Elem())
	case reflect.String:
		return quote(v.String())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, flow(v.Index(i)))
		}
		if len(parts) == 1 && !strings.ContainsAny(parts[0], `["`) {
			return parts[0]
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case reflect.Struct:
		fields := given(v)
		for _, f := range fields {
			parts = append(parts, f.Key+": "+flow(f.Value))
		}
		if len(fields) == 1 && fields[0].Short {
			return flow(fields[0].Value)
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return fmt.Sprint(v.Interface())
}

var plain = regexp.MustCompile(`^[A-Za-z0-9/]([A-Za-z0-9_./%-]| [A-Za-z0-9])*$`)

func quote(s string) string {
	if plain.MatchString(s) && !strings.EqualFold(s, "null") {
		return s
	}
	return strconv.Quote(s)
}
