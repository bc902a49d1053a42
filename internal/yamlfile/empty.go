package yamlfile

import (
	"fmt"
	"reflect"
	"regexp"
)

var inStep = regexp.MustCompile(`^(steps|control\.replace)\.`)

// checkGiven refuses a value that was written and would be taken for one that was
// left out, where that would change what a run does: "for: 0" would mean for ever.
//
// That goes for every number in a step, unless its field is tagged empty:"ok"
// because 0 means what it says, and for any field that is tagged empty:"no".
// Elsewhere such a value stands for the default, as it does in files that users have stored.
func checkGiven(f Field, path string, null bool) error {
	v := f.Value
	number := v.CanInt() || v.CanUint() || v.CanFloat()
	blank := v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
	refused := f.Empty == "no" || f.Empty == "" && number && inStep.MatchString(path)
	switch {
	case !blank || !refused:
		return nil
	case number && !null:
		return fmt.Errorf("%q cannot be 0: give it another value, or leave the key out", f.Key)
	}
	return fmt.Errorf("%q is empty: give it a value, or leave the key out", f.Key)
}
