package text

import "testing"

func TestText(t *testing.T) {
	for _, c := range [][2]string{
		{Printable("naïve 日本 \\n <b> \ufffd"), "naïve 日本 \\n <b> \ufffd"},
		{Printable("a\n\t\r\x00\x7f\u009b\u2028\ufffe\xc3"), `a\n\t\r\x00\x7f\u009b\u2028\ufffe\xc3`},
		{Block("a\r\n\tb\rc\x1b"), "a\n\tb\\rc\\x1b"},
		{Clip("日本語", 4), "日… (6 bytes more)"},
		{Clip("日本語", 9), "日本語"},
		{Count(1234567) + " " + Count(-123) + " " + Count(999), "1,234,567 -123 999"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
