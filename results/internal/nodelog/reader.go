package nodelog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"time"
)

// Line is one line of a log.
type Line struct {
	// Number counts from 1.
	Number int
	At     time.Duration
	// Text is valid only until the next line is read.
	Text []byte
}

// Scan hands every line to visit, cut at 64 KiB. A line without a stamp takes
// the time of the one before it.
func Scan(r io.Reader, visit func(Line)) error {
	var (
		buf       = bufio.NewReaderSize(r, 64<<10)
		line      Line
		continued bool
	)
	for {
		text, more, err := buf.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !continued {
			line.Number++
			line.Text = text
			first, rest, _ := bytes.Cut(bytes.TrimLeft(text, " "), []byte(" "))
			if s, err := strconv.ParseFloat(string(first), 64); err == nil && s >= 0 && s < 1e9 {
				line.At, line.Text = time.Duration(math.Round(s*1e6))*time.Microsecond, rest
			}
			visit(line)
		}
		continued = more
	}
}
