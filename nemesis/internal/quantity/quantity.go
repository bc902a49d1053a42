// Package quantity reads and writes the amounts in the arguments of verbs.
package quantity

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/size"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// unit is a suffix and what it multiplies by. Lists of units go from large to small.
type unit struct {
	name   string
	factor int64
}

// squeeze makes "1 MiB" into "1mib".
func squeeze(text []byte) string {
	return strings.ToLower(strings.Join(strings.Fields(string(text)), ""))
}

// largest is the bound on sizes and rates, far enough from overflow to multiply them.
const largest = 1 << 50

// formatUnits uses the largest unit that loses nothing.
func formatUnits(amount int64, units []unit) string {
	for _, u := range units {
		if amount%u.factor == 0 {
			return fmt.Sprint(amount/u.factor, u.name)
		}
	}
	return fmt.Sprint(amount)
}

// Size is in bytes, and is written "100", "4KiB" or "1.5MB".
type Size int64

var sizeUnits = []unit{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1}}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (z *Size) UnmarshalText(text []byte) error {
	amount, ok := size.Parse(string(text))
	if !ok || amount < 1 || amount > largest {
		return fmt.Errorf("%q is not a size: write it like 100B, 4KiB or 256MiB", text)
	}
	*z = Size(amount)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (z Size) MarshalText() ([]byte, error) { return []byte(z.String()), nil }

// String gives the form that a scenario uses.
func (z Size) String() string { return formatUnits(int64(z), sizeUnits) }

// BitRate is in bits a second, and is written "64kbit" or "1.5Mbit/s".
type BitRate int64

var rateUnits = []unit{{"Gbit", 1e9}, {"Mbit", 1e6}, {"kbit", 1e3}, {"bit", 1}}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *BitRate) UnmarshalText(text []byte) error {
	prefixed, inBits := strings.CutSuffix(strings.TrimSuffix(squeeze(text), "/s"), "bit")
	amount, ok := size.Parse(prefixed + "b")
	if !inBits || !ok || amount < 1 || amount > largest {
		return fmt.Errorf("%q is not a rate: write it like 64kbit/s or 10Mbit/s", text)
	}
	*r = BitRate(amount)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (r BitRate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// String gives the form that a scenario uses.
func (r BitRate) String() string { return formatUnits(int64(r), rateUnits) + "/s" }

// Percent is written "0.5%". The sign is needed, since 0.5 alone could mean half.
type Percent float64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Percent) UnmarshalText(text []byte) error {
	digits, signed := strings.CutSuffix(squeeze(text), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if signed && err == nil && number >= 0.001 && number <= 100 {
		*p = Percent(number)
		return nil
	}
	return fmt.Errorf("%q is not a percentage from 0.001%% to 100%%: write it like 10%%", text)
}

// MarshalText implements [encoding.TextMarshaler].
func (p Percent) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// String gives the form that a scenario uses.
func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

// Fraction is 1 for 100%.
func (p Percent) Fraction() float64 { return float64(p) / 100 }

// Offset is a duration that may be negative.
type Offset plan.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (o *Offset) UnmarshalText(text []byte) error {
	length, backwards := strings.CutPrefix(squeeze(text), "-")
	var d plan.Duration
	if d.UnmarshalText([]byte(length)) != nil {
		return fmt.Errorf("%q is not an offset of up to 1000h: write it like 30s or -1h", text)
	}
	*o = Offset(d)
	if backwards {
		*o = -*o
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (o Offset) MarshalText() ([]byte, error) { return []byte(plan.Duration(o).String()), nil }

// Direction reads as "30s ahead".
func (o Offset) Direction() string {
	if o < 0 {
		return plan.Duration(-o).String() + " behind"
	}
	return plan.Duration(o).String() + " ahead"
}

// DrawMilliseconds draws one of some durations.
func DrawMilliseconds(d *plan.Draft, choices ...time.Duration) plan.Duration {
	return plan.Duration(plan.Pick(d, choices...) * time.Millisecond)
}
