package results

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// WriteIndex writes a page over many runs to file, with their findings grouped
// by fingerprint. Its links are relative, so it can move along with the runs. A
// run without a readable result is listed as inconclusive, with the cause.
func WriteIndex(file string, runs []Folder) error {
	base, err := filepath.Abs(filepath.Dir(file))
	if err != nil {
		return err
	}
	entries, links := make([]page.Entry, len(runs)), make([]string, len(runs))
	for i, f := range runs {
		dir, err := filepath.Abs(f.Dir)
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(base, dir)
		if err != nil {
			return err
		}
		links[i] = filepath.ToSlash(rel)
		entries[i] = indexEntry(os.DirFS(filepath.Dir(dir)), filepath.Base(dir), links[i])
		if r, unread := f.Result(); unread == nil {
			if err := f.Confirm(r); err != nil {
				entries[i].Verdict, entries[i].Headline = checkers.Inconclusive, err.Error()
			}
		}
	}
	searches := searchesBeside(links, func(dir string) []searchlog.Search { return searchlog.Read(os.DirFS(filepath.Join(base, dir)), ".") })
	var index bytes.Buffer
	if err := page.WriteIndex(&index, entries, searches); err != nil {
		return err
	}
	return atomicfile.Write(file, index.Bytes())
}

// searchesBeside returns those of the guided campaigns whose folders hold the runs. The paths are relative to the index.
func searchesBeside(runs []string, read func(dir string) []searchlog.Search) (searches []page.Search) {
	var dirs []string
	for _, run := range runs {
		dirs = append(dirs, path.Dir(run))
	}
	// A campaign that has made only tries has no run.
	if len(runs) == 0 {
		dirs = []string{"."}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		for _, s := range read(dir) {
			searches = append(searches, page.Search{Search: s, Dir: dir})
		}
	}
	return searches
}

// indexEntry describes the run in dir, which the index reaches by the path link.
func indexEntry(tree fs.FS, dir, link string) page.Entry {
	if isFile(tree, path.Join(dir, reportFile)) {
		link = path.Join(link, reportFile)
	}
	e := page.Entry{Run: path.Base(dir), Link: (&url.URL{Path: link}).String()}
	data, err := fs.ReadFile(tree, path.Join(dir, resultFile))
	var r Result
	if err == nil {
		r, err = parseResult(data)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		e.Headline = "No result: the run is still going, or its controller died."
	case err != nil:
		e.Headline = resultFile + ": " + err.Error()
	default:
		e.Name, e.System, e.Servers, e.Started, e.Duration = r.name(), r.System, r.Servers, r.Started, r.Duration
		e.Verdict, e.Headline, e.Findings = r.Verdict, r.headline(), r.Findings
	}
	return e
}
