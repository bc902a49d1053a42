package yamlfile

import (
	"fmt"
	"reflect"

	"github.com/goccy/go-yaml/ast"
)

// checkGiven refuses a value that was written and would be taken for one that was
// left out: "for: 0" would mean for ever, and "workload: []" the default workload.
//
// That goes for every number, boolean, Word and list of Words, and for a field of
// another type that is tagged empty:"no". The tag empty:"ok" is for a field whose
// 0 or empty list means what it says.
func checkGiven(f Field, node ast.Node) error {
	v, t := f.Value, f.Value.Type()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	sample := reflect.Zero(t)
	number := sample.CanInt() || sample.CanUint() || sample.CanFloat()
	words := t == reflect.TypeFor[Word]() || t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[Word]()
	blank := v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
	switch {
	case node.Type() == ast.NullType && (number || t.Kind() == reflect.Bool):
	case !blank || f.Empty == "ok":
		return nil
	case number:
		return fmt.Errorf("%q cannot be 0: give it another value, or leave the key out", f.Key)
	case !words && f.Empty != "no":
		return nil
	}
	return fmt.Errorf("%q is empty: give it a value, or leave the key out", f.Key)
}
