package sunder_test

import (
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	fencedCode  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)`)
	heading     = regexp.MustCompile(`(?m)^#{1,6} +(.*?) *$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// notOurs are the folders whose Markdown is generated, or is a test's input.
var notOurs = []string{".git", "dist", "sunder-runs", "testdata"}

func TestLinksInMarkdownResolve(t *testing.T) {
	var links int
	err := filepath.WalkDir(".", func(page string, d fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case d.IsDir() && slices.Contains(notOurs, d.Name()):
			return filepath.SkipDir
		case filepath.Ext(page) != ".md":
			return nil
		}
		text := inlineCode.ReplaceAllString(withoutFencedCode(t, page), "")
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			links++
			if why := broken(t, page, match[1]); why != "" {
				t.Errorf("%s links to %s: %s", page, match[1], why)
			}
		}
		return nil
	})
	if err != nil || links == 0 {
		t.Fatalf("found %d links: %v", links, err)
	}
}

// broken says why a link on a page leads nowhere. Links to other sites are not followed.
func broken(t *testing.T, page, target string) string {
	to, err := url.Parse(target)
	if err != nil {
		return err.Error()
	}
	if to.IsAbs() {
		return ""
	}
	file := page
	if to.Path != "" {
		file = filepath.Join(filepath.Dir(page), to.Path)
	}
	if _, err := os.Stat(file); err != nil {
		return "there is no such file"
	}
	if to.Fragment != "" && filepath.Ext(file) == ".md" && !slices.Contains(anchors(t, file), to.Fragment) {
		return "there is no such heading"
	}
	return ""
}

// anchors names a page's headings as GitHub does, which numbers the repeats of a name from 1.
func anchors(t *testing.T, page string) []string {
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(withoutFencedCode(t, page), -1) {
		title := strings.ToLower(link.ReplaceAllString(match[1], ""))
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
		repeats := seen[name]
		seen[name]++
		if repeats > 0 {
			name += "-" + strconv.Itoa(repeats)
		}
		names = append(names, name)
	}
	return names
}

func withoutFencedCode(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	return fencedCode.ReplaceAllString(string(text), "")
}
