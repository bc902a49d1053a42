// Package size reads amounts of bytes.
package size

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/docker/go-units"
)

// Parse reads "100", "1.5 MB" or "4KiB", in either case. As in SI, a prefix is a
// power of 1000 unless an "i" follows it.
func Parse(text string) (bytes int64, ok bool) {
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	parse := units.FromHumanSize
	if strings.Contains(text, "i") {
		parse, text = units.RAMInBytes, strings.TrimSuffix(text, "b")+"b"
	}
	// The library is given the unit alone, because it would round 4.1MB down to 4,099,999.
	unit, unitErr := parse("1" + text[len(digits):])
	number, numberErr := strconv.ParseFloat(digits, 64)
	amount := math.Round(number * float64(unit))
	return int64(amount), unitErr == nil && numberErr == nil && amount >= 0 && amount < 1<<62
}
