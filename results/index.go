package results

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/atomicfile"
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
	entries := make([]page.Entry, len(runs))
	for i, f := range runs {
		dir, err := filepath.Abs(f.Dir)
		if err != nil {
			return err
		}
		rel, err := filepath.Rel(base, dir)
		if err != nil {
			return err
		}
		entries[i] = indexEntry(os.DirFS(filepath.Dir(dir)), filepath.Base(dir), filepath.ToSlash(rel))
		if r, unread := f.Result(); unread == nil {
			if err := f.Confirm(r); err != nil {
				entries[i].Verdict, entries[i].Headline = checkers.Inconclusive, err.Error()
			}
		}
	}
	var index bytes.Buffer
	if err := page.WriteIndex(&index, entries); err != nil {
		return err
	}
	return atomicfile.Write(file, index.Bytes())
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
