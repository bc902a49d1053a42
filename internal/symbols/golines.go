package symbols

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// sourceFiles maps the name of each file that has code to its offset in t.files.
func (t *goTable) sourceFiles() map[string]uint64 {
	files := map[string]uint64{}
	seen := map[uint64]bool{}
	for _, f := range t.funcs {
		for s := range t.spans(f, f.record.u32(fieldFileTable)) {
			if offset := t.fileOffset(f, s.value); !seen[offset] {
				seen[offset] = true
				files[t.files.text(offset)] = offset
			}
		}
	}
	return files
}

// lines maps each line of a file to its lowest instruction in each body and each inlined copy.
func (t *goTable) lines(file uint64) map[int64][]uint64 {
	lines := map[int64][]uint64{}
	for _, f := range t.funcs {
		files := slices.Collect(t.spans(f, f.record.u32(fieldFileTable)))
		files = slices.DeleteFunc(files, func(s span) bool { return t.fileOffset(f, s.value) != file })
		if len(files) == 0 {
			continue
		}
		numbers := slices.Collect(t.spans(f, f.record.u32(fieldLineTable)))
		indexes, _ := t.inlineTree(f)
		entry := t.entry(f)
		seen := map[[2]int64]bool{}
		for _, in := range files {
			for _, line := range numbers {
				start := max(in.start, line.start)
				if start >= min(in.end, line.end) {
					continue
				}
				index := valueAt(indexes, start)
				if key := [2]int64{line.value, index}; !seen[key] && (index >= 0 || !t.isWrapper(f)) {
					seen[key] = true
					lines[line.value] = append(lines[line.value], max(start, entry))
				}
			}
		}
	}
	return lines
}

func (p *Program) resolveLine(file string, line int64) (Point, error) {
	if p.table == nil {
		return Point{}, refuse("%s:%d: only a Go program can be stopped at a line; name a function", file, line)
	}
	files := p.table.sourceFiles()
	full, err := match("file", file, slices.Sorted(maps.Keys(files)), func(s string) string { return s })
	if err != nil {
		return Point{}, err
	}
	lines := p.table.lines(files[full])
	if len(lines[line]) > 0 {
		return newPoint(fmt.Sprintf("%s:%d", full, line), lines[line]), nil
	}
	numbers := slices.Sorted(maps.Keys(lines))
	next, _ := slices.BinarySearch(numbers, line)
	var near []string
	for _, n := range numbers[max(0, next-1):min(len(numbers), next+1)] {
		near = append(near, fmt.Sprintf("%s:%d", file, n))
	}
	return Point{}, refuse("%s:%d has no code of its own (nearest: %s)", file, line, strings.Join(near, ", "))
}
