package nemesis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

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

// parseUnits reads a positive amount, of a size that cannot overflow.
func parseUnits(text string, units []unit) (int64, bool) {
	for _, u := range units {
		digits, ok := strings.CutSuffix(text, strings.ToLower(u.name))
		number, err := strconv.ParseFloat(digits, 64)
		if amount := math.Round(number * float64(u.factor)); ok && err == nil && amount >= 1 && amount <= 1<<50 {
			return int64(amount), true
		}
	}
	return 0, false
}

// formatUnits uses the largest unit that loses nothing.
func formatUnits(amount int64, units []unit) string {
	for _, u := range units {
		if amount%u.factor == 0 {
			return fmt.Sprint(amount/u.factor, u.name)
		}
	}
	return fmt.Sprint(amount)
}

// size is in bytes, and is written "100", "4KiB" or "1.5MB".
type size int64

var sizeUnits = []unit{{"GiB", 1 << 30}, {"GB", 1e9}, {"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}, {"B", 1}, {"", 1}}

func (z *size) UnmarshalText(text []byte) error {
	amount, ok := parseUnits(squeeze(text), sizeUnits)
	if *z = size(amount); !ok {
		return fmt.Errorf("%q is not a size: write it like 100B, 4KiB or 256MiB", text)
	}
	return nil
}

func (z size) MarshalText() ([]byte, error) { return []byte(z.String()), nil }
func (z size) String() string               { return formatUnits(int64(z), sizeUnits) }

// bitRate is in bits a second, and is written "64kbit" or "1.5Mbit/s".
type bitRate int64

var rateUnits = []unit{{"Gbit", 1e9}, {"Mbit", 1e6}, {"kbit", 1e3}, {"bit", 1}}

func (r *bitRate) UnmarshalText(text []byte) error {
	amount, ok := parseUnits(strings.TrimSuffix(squeeze(text), "/s"), rateUnits)
	if *r = bitRate(amount); !ok {
		return fmt.Errorf("%q is not a rate: write it like 64kbit/s or 10Mbit/s", text)
	}
	return nil
}

func (r bitRate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }
func (r bitRate) String() string               { return formatUnits(int64(r), rateUnits) + "/s" }

// percent is written "0.5%". The sign is needed, since 0.5 alone could mean half.
type percent float64

func (p *percent) UnmarshalText(text []byte) error {
	digits, signed := strings.CutSuffix(squeeze(text), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if *p = percent(number); signed && err == nil && number >= 0.001 && number <= 100 {
		return nil
	}
	return fmt.Errorf("%q is not a percentage from 0.001%% to 100%%: write it like 10%%", text)
}

func (p percent) MarshalText() ([]byte, error) { return []byte(p.String()), nil }
func (p percent) String() string               { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }
func (p percent) fraction() float64            { return float64(p) / 100 }

// offset is a duration that may be negative.
type offset plan.Duration

func (o *offset) UnmarshalText(text []byte) error {
	length, backwards := strings.CutPrefix(squeeze(text), "-")
	var d plan.Duration
	if d.UnmarshalText([]byte(length)) != nil {
		return fmt.Errorf("%q is not an offset of up to 1000h: write it like 30s or -1h", text)
	}
	if *o = offset(d); backwards {
		*o = -*o
	}
	return nil
}

func (o offset) MarshalText() ([]byte, error) { return []byte(plan.Duration(o).String()), nil }

// direction reads as "30s ahead".
func (o offset) direction() string {
	if o < 0 {
		return plan.Duration(-o).String() + " behind"
	}
	return plan.Duration(o).String() + " ahead"
}
