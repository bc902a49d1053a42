package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// maxScenario is how much of scenario.yaml a page repeats.
const maxScenario = 100 << 10

// Save writes result.json, junit.xml and report.html, each atomically. Close
// the nodes' logs first, since the page includes them.
func (f Folder) Save(h *history.History, r Result) error {
	var result, junit bytes.Buffer
	enc := json.NewEncoder(&result)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	if err := errors.Join(enc.Encode(r), writeJUnit(&junit, r)); err != nil {
		return err
	}
	// The verdict is saved before the page is drawn, which takes far longer.
	if err := errors.Join(atomicfile.Write(f.path(resultFile), result.Bytes()), atomicfile.Write(f.path(junitFile), junit.Bytes())); err != nil {
		return err
	}
	return f.Draw(h, r)
}

// Draw writes report.html alone.
func (f Folder) Draw(h *history.History, r Result) error {
	run := pageOf(h, r)
	run.Commands, run.Saved = f.commands(), f.savedEvidence()
	// The folder may be somebody's upload, and the page is passed on: no link
	// in it may pull another file in. Both parts are optional.
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if scenario, err := root.ReadFile(scenarioFile); err == nil {
		run.Scenario = text.Clip(string(scenario), maxScenario)
	}
	if nodes, err := root.OpenRoot(nodesDir); err == nil {
		defer func() { _ = nodes.Close() }()
		run.Logs = nodes.FS()
	}
	return writePage(f.ReportPath(), run)
}

// WriteReport writes the page of a history that has no run folder, such as an
// imported one. It needs only the operations.
func WriteReport(file string, h *history.History, r Result) error {
	return writePage(file, pageOf(h, r))
}

func pageOf(h *history.History, r Result) page.Run {
	return page.Run{Name: r.name(), Headline: r.headline(), Judgement: r.Judgement, History: h}
}

func writePage(file string, run page.Run) error {
	var html bytes.Buffer
	if err := page.Write(&html, run); err != nil {
		return err
	}
	return atomicfile.Write(file, html.Bytes())
}
