package membership

import (
	"fmt"
	"strconv"
	"time"
)

func singularOrPlural(subjects int, one, many string) string {
	if subjects == 1 {
		return one
	}
	return many
}

func number(n int) string {
	words := [...]string{"no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}
	if n < len(words) {
		return words[n]
	}
	return strconv.Itoa(n)
}

func seconds(d time.Duration) string {
	if d < 10*time.Second {
		return strconv.FormatFloat(d.Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + " s"
	}
	return fmt.Sprintf("%.0f s", d.Seconds())
}

// shortID keeps enough of a long ID to find it in a log.
func shortID(id string) string {
	if r := []rune(id); len(r) > 12 {
		return string(r[:8]) + "…"
	}
	return id
}
