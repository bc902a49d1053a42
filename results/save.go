package results

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// Save writes result.json, junit.xml and report.html, each atomically. Close
// the nodes' logs first, since the page includes them.
func (f Folder) Save(h *history.History, r Result) error {
	var result, junit, report bytes.Buffer
	enc := json.NewEncoder(&result)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := errors.Join(enc.Encode(r), WriteJUnit(&junit, r)); err != nil {
		return err
	}
	// The verdict is saved before the page is drawn, which takes far longer.
	if err := errors.Join(writeFile(f.path(resultFile), result.Bytes()), writeFile(f.path(junitFile), junit.Bytes())); err != nil {
		return err
	}
	if err := page.Write(&report, page.Run{Name: r.name(), Headline: r.headline(), History: h, Judgement: r.Judgement}); err != nil {
		return err
	}
	return writeFile(f.ReportPath(), report.Bytes())
}
