package results

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
)

var (
	now       = textOf("#now strong")
	observers = textOf("#matrix tbody th")
)

func TestThePageInABrowser(t *testing.T) {
	b := newBrowser(t)
	f, _ := stuckLeaving().save(t, t.TempDir())
	run := func(name, fragment string, test func(b *browser)) {
		t.Run(name, func(t *testing.T) {
			b := &browser{t, b.ctx}
			b.open(f.ReportPath(), fragment)
			test(b)
		})
	}

	run("opens at the violation", "", func(b *browser) {
		b.want(now, "192.20 s")
		b.want(observers, "expected | n1, n2, n3, n4 | n5")
		b.want(textOf("#matrix .red, #matrix .amber"), "◑ leaving")
		b.want(textOf("#opinions h3, #opinions .amber, #opinions .red"), "Opinions of n4 in gossip | left | left | left | left | leaving | leaving")
		b.want(`document.querySelector("#in-force use").getBBox().width > 0`, "true")
	})
	run("the cursor moves", "", func(b *browser) {
		b.click("#previous")
		b.want(now, "91.01 s")
		b.want(textOf("#matrix .amber")+` + "/" + `+textOf("#matrix .red"), "◑ leaving/")
		b.press("#cursor", kb.Home)
		b.want(now, "0.00 s")
		b.press("#timeline", strings.Repeat(kb.ArrowRight, 19))
		b.want(now, "43.41 s")
		b.want(textOf("#matrix .silent"), "? no answer: context deadline exceeded")
		b.want(textOf("#in-force figcaption"), "In force for 31.4 s cut n4 and n5 from n1, n2 and n3")
	})
	run("the axis zooms", "", func(b *browser) {
		x, y := b.point("#lanes .track", 0.5)
		b.do(chromedp.MouseClickXY(x, y))
		b.want(`Math.abs(document.getElementById("cursor").value - 228.5 / 2) < 1`, "true")
		to, _ := b.point("#lanes .track", 0.75)
		b.do(chromedp.MouseEvent(chromedp.MousePressed, x, y, chromedp.ButtonLeft), chromedp.MouseEvent(chromedp.MouseReleased, to, y, chromedp.ButtonLeft))
		b.want(textOf(".tick")+`.slice(0, 13)`, "115 s | 120 s")
		b.want(textOf(".bar.fault"), "")
		b.click("#zoom-all")
		b.want(textOf(".bar.fault"), "partition from n1 n2 n3 | partition from n1 n2 n3")
	})
	run("layers switch", "#t=50", func(b *browser) {
		b.click("#layers button:last-child")
		b.want(textOf("#matrix tbody tr"), "expected voter voter voter voter voter | "+
			"n1, n2, n3 ● voter ★ ● voter ● voter absent absent | n4, n5 no leader ● voter ● voter ● voter ● voter ● voter | cannot serve: no leader")
		b.do(chromedp.KeyEvent(kb.ArrowLeft))
		b.want(textOf(`#layers [aria-selected="true"]:focus`), "gossip")
	})
	run("a cell explains itself", "", func(b *browser) {
		b.click("#matrix .red")
		b.want(textOf("#answer h3, #answer a"), "n5 lists n4 as leaving | since 91.01 s")
		wantAll(b.t, b.eval(textOf("#answer pre")), `"addr": "10.0.0.4", "status": "leaving"`)
		b.want(textOf("#answer .alarming"), "90.900 n5/consul [WARN] serf: received a leave intent for n4")
		b.do(chromedp.KeyEvent(kb.Enter))
		b.want(`document.getElementById("answer").hidden`, "true")
	})
	run("logs filter", "", func(b *browser) {
		b.want(textOf("#log-count"), "1,141 of 1,141 lines")
		b.press("#log-range", kb.End)
		b.want(textOf("#log-count"), "11 of 1,141 lines")
		b.press("#log-file", kb.End)
		b.want(textOf("#log-lines .line :nth-child(2)"), "n5/consul | n5/consul")
		b.press("#log-range", kb.Home)
		b.press("#log-search", "LEAVE intent")
		b.want(textOf("#log-count, #log-lines mark"), "1 of 1,141 lines | leave intent")
	})
	run("the selection is in the address", "#t=50&t=nonsense&constructor=1", func(b *browser) {
		b.click("#layers button:last-child")
		b.click("#matrix .absent")
		b.want("location.hash", "#t=50&layer=raft&observer=n1")
		b.open(f.ReportPath(), b.eval("location.hash"))
		b.want(textOf("#now strong, #answer h3"), "50.00 s | n1 lists n4 as absent")
	})
	run("it reads without scripts", "", func(b *browser) {
		b.allowScripts(false)
		b.open(f.ReportPath(), "")
		b.allowScripts(true)
		b.want(textOf(".still .beliefs tr:last-child"), "n5 alive alive alive leaving alive")
		b.want(`[".still .beliefs", "#matrix"].map((s) => document.querySelector(s).checkVisibility())`, "true,false")
	})

	t.Run("every kind of run fits a phone", func(t *testing.T) {
		b := &browser{t, b.ctx}
		b.do(chromedp.EmulateViewport(390, 800))
		for _, story := range stories {
			f, _ := story.script().save(t, t.TempDir())
			b.open(f.ReportPath(), "")
			b.want(`document.querySelectorAll(".tick").length > 0 && document.documentElement.scrollWidth <= innerWidth`, "true")
		}
	})
	t.Run("agreement on the wrong members is red", func(t *testing.T) {
		b := &browser{t, b.ctx}
		f, _ := clonedID().save(t, t.TempDir())
		b.open(f.ReportPath(), "")
		b.want(observers, "expected | n1, n2, n3")
		b.want(textOf("#matrix .red"), strings.Repeat("n1, n2, n3 share this ID | ", 3)+"absent | absent")
	})
	t.Run("an imported history", func(t *testing.T) {
		b := &browser{t, b.ctx}
		s := newScript("", "", 3, history.Rules{})
		s.header, s.events = history.Header{Nodes: s.header.Nodes}, nil
		s.load(3, func(at float64, op *history.Op) {
			if op.F == history.Read && at > 2.9 {
				op.Value = ""
			}
		})
		h, path := s.history(), filepath.Join(t.TempDir(), "page.html")
		j := checkers.Combine("", linearizability.Registers(linearizability.Budget{}).Check(context.Background(), h))
		expect.NoError(t, WriteReport(path, h, Summarize("jepsen.edn", h, j)))
		b.open(path, "")
		b.want(textOf(".facts strong, .op.blamed"), "jepsen.edn | read nil")
		b.want(`document.querySelectorAll("#beliefs, #logs, #plan, .command").length`, "0")
	})
}
