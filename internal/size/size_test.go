package size_test

import (
	"strconv"
	"testing"

	"github.com/sunder-harness/sunder/internal/size"
)

func TestSpellings(t *testing.T) {
	const refused = -1
	for text, want := range map[string]int64{
		"100": 100, "100B": 100, "0b": 0, "4KiB": 4096, "4 ki": 4096, "1kB": 1000, "1.5g": 1.5e9, " 2 GiB ": 2 << 30, "4.1MB": 4_100_000, "1e3": 1000, "1TB": 1e12,
		"": refused, "MB": refused, "-1GB": refused, "1iB": refused, "1XB": refused, "1 MiBB": refused, "NaN": refused, "Inf": refused, "1e30": refused, "1,5MB": refused,
	} {
		if got, ok := size.Parse(text); ok != (want != refused) || ok && got != want {
			t.Errorf("%q: got %d, %v, want %d", text, got, ok, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1.5 MiB")
	f.Fuzz(func(t *testing.T, text string) {
		bytes, ok := size.Parse(text)
		if !ok {
			return
		}
		if again, ok := size.Parse(strconv.FormatInt(bytes, 10)); !ok || again != bytes {
			t.Errorf("%q is %d, which reads back as %d", text, bytes, again)
		}
	})
}
