package results

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/chromedp"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/text"
)

// nasty is text that a server could send. If it became markup, the page would
// hold a <blink> and log to the console.
const (
	nasty      = "</script><blink><img src=x onerror=console.error(1)>\x1b[2J\xff\u202e|`]]>\"'"
	nastyShown = `</script><blink><img src=x onerror=console.error(1)>\x1b[2J\xff\u202e|` + "`]]>\"'"
)

// hostile has a stale read and a stuck member, with nasty in every string.
func hostile() *script {
	rules := raftRules
	rules.Layers = []history.Layer{{Name: "gossip" + nasty}}
	s := newScript("sys"+nasty, "scenario"+nasty, 3, rules)
	s.header.Servers[0].Version = nasty
	s.header.Nodes[2], s.members[2].Name, s.members[2].ID = "n3"+nasty, "name"+nasty, "id"+nasty
	s.startAll()
	s.partition(3, 4, "cut"+nasty, s.header.Nodes[2])
	s.observe(22, func(at float64, v *history.View) {
		if v.Observer == "n2" {
			v.Members[2].Status = history.Leaving
		} else if at < 3 {
			v.Error = "view" + nasty
		}
	})
	var old string
	s.load(4, func(at float64, op *history.Op) {
		op.Key = "key" + nasty
		switch {
		case at < 2.1:
			op.Outcome, op.Error = history.Fail, "error"+nasty
		case op.F == history.Write:
			op.Value += nasty
			old = cmp.Or(old, op.Value)
		case at > 3.9:
			op.Value = old
		}
	})
	s.add(22.5, history.Event{Exit: &history.Exit{Node: "n1", Process: nasty, Boot: 1, Tail: []string{"tail" + nasty}}})
	s.logs = append(s.logs, logLine{"n2", 1, "log\x00" + nasty}, logLine{s.header.Nodes[2], 1, "<!--<script>"})
	s.finish(5, 22)
	return s
}

func wantOnlyVisible(t *testing.T, name string, content []byte) {
	t.Helper()
	if !utf8.Valid(content) {
		t.Errorf("%s is not valid UTF-8", name)
	}
	if i := bytes.IndexFunc(content, func(r rune) bool { return !unicode.IsGraphic(r) && r != '\n' && r != '\t' }); i >= 0 {
		t.Errorf("%s has an invisible character in %q", name, content[max(0, i-40):i+4])
	}
}

func TestHostileTextStaysTextInFiles(t *testing.T) {
	out := t.TempDir()
	f, r := hostile().save(t, out)
	if got := text.Printable(nasty); got != nastyShown {
		t.Errorf("for a terminal: %q", got)
	}
	if logs, _ := filepath.Glob(f.Dir + "/nodes/*/*.log"); len(logs) != 2 {
		t.Errorf("the logs are %q", logs)
	}

	expect.NoError(t, WriteIndex(out+"/index.html", []Folder{f}))
	for _, path := range []string{f.ReportPath(), out + "/index.html", f.path(junitFile)} {
		content, err := os.ReadFile(path)
		expect.NoError(t, err)
		wantOnlyVisible(t, path, content)
		if bytes.Contains(content, []byte("<blink")) {
			t.Errorf("%s has markup from the run", path)
		}
	}
	wantAll(t, pageText(t, f.ReportPath()), "scenario"+nastyShown, "error"+nastyShown, "tail"+nastyShown, "cut"+nastyShown, "key"+nastyShown)

	junit, err := os.ReadFile(f.path(junitFile))
	expect.NoError(t, err)
	var doc junitSuites
	expect.NoError(t, xml.Unmarshal(junit, &doc))
	wantAll(t, doc.Suites[0].Cases[0].Failure.Body, "key"+nastyShown)

	var md bytes.Buffer
	expect.NoError(t, WriteMarkdown(&md, r))
	wantOnlyVisible(t, "Markdown", md.Bytes())
	wantAll(t, md.String(), `\</script\>\<blink\>`, `\\x1b\[2J\\xff\\u202e\|\`+"`")
	if strings.Count(md.String(), "<") != strings.Count(md.String(), `\<`) {
		t.Errorf("Markdown has a bare <:\n%s", &md)
	}
}

func TestHostileTextStaysTextInABrowser(t *testing.T) {
	b := newBrowser(t)
	f, _ := hostile().save(t, t.TempDir())
	b.open(f.ReportPath(), "#t=2")
	b.want(textOf("#matrix .silent"), "? no answer: view"+nastyShown)
	b.eval(`document.querySelectorAll("details").forEach((d) => (d.open = true))`)
	b.click(".symptoms .cited:last-of-type .about a")
	b.click("#matrix .red")
	b.want(textOf("#answer h3"), "n2 lists name"+nastyShown+" as leaving")
	b.want(textOf("#answer .line :last-child"), `log\x00`+nastyShown)
	b.want(`document.querySelectorAll("blink, img").length`, "0")

	// Porcupine writes its labels as HTML, in the tooltip of each operation.
	b.want(`document.querySelector("iframe").sandbox + " " + (document.querySelector("iframe").srcdoc.length > 0)`, "allow-scripts true")
	b.point("iframe", 0.5)
	frame := perform(b, chromedp.Nodes(chromedp.CSS("iframe")))[0]
	b.do(chromedp.WaitReady(chromedp.CSS("rect.target-rect"), chromedp.FromNode(frame)))
	drawn := perform(b, chromedp.Poll[string](`[...document.querySelectorAll("rect.target-rect")].map((op) => {
		for (const type of ["mouseover", "mousemove"]) op.dispatchEvent(new MouseEvent(type));
		return document.querySelector(".tooltip").innerHTML;
	}) + document.getElementById("canvas").innerHTML`, chromedp.WithPollingInFrame(frame), chromedp.WithPollingTimeout(patience)))
	wantAll(t, drawn, "<strong>", "‹blink›")
	if strings.Contains(drawn, "<blink") {
		t.Errorf("Porcupine's frame has markup from the run: %s", drawn)
	}
}
