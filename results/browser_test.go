package results

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/sunder-harness/sunder/internal/expect"
)

// patience is how long a loaded machine gets for anything in the browser.
const patience = 2 * time.Minute

// browser is one tab. It fails the test on any console error or network request.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	if testing.Short() {
		t.Skip("needs a browser")
	}
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil && path == "" {
			path = found
		}
	}
	if path == "" {
		t.Skip("no Chromium to drive the page with: install Debian's chromium")
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.Flag("disable-gpu", true), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		// This keeps Porcupine's frame in the tab's process, where its errors are heard.
		chromedp.Flag("disable-site-isolation-trials", true),
		chromedp.Flag("disable-features", "IsolateSandboxedIframes,site-per-process,Translate"),
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var listeners sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stop()
		listeners.Wait()
	})
	expect.NoError(t, chromedp.Do(ctx))

	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	listeners.Go(func() {
		for message, err := range console {
			if err != nil {
				return
			}
			if message.Type == "error" || message.IsException() {
				t.Error("on the console:", message)
			}
		}
	})
	listeners.Go(func() {
		for e, err := range requests {
			if err != nil {
				return
			}
			opened := e.Type == network.ResourceTypeDocument && strings.HasPrefix(e.Request.URL, "file:")
			if !opened && !strings.HasPrefix(e.Request.URL, "data:") {
				t.Error("the page asked for", e.Request.URL)
			}
		}
	})
	return &browser{t, ctx}
}

func perform[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	expect.NoError(b.t, err)
	return result
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	perform(b, chromedp.Steps(actions...))
}

// open loads a page afresh, even if only its fragment differs from the last.
func (b *browser) open(path, fragment string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()+fragment))
}

// await waits until the page has the element, and the browser has drawn a whole frame.
func (b *browser) await(selector string) {
	b.t.Helper()
	b.eval("(window.drawn = false, requestAnimationFrame(() => requestAnimationFrame(() => window.drawn = true)))")
	b.want(fmt.Sprintf("window.drawn && document.querySelector(%q) !== null", selector), "true")
}

// point scrolls to an element, and returns the point at a share of its width.
func (b *browser) point(selector string, share float64) (x, y float64) {
	b.t.Helper()
	b.await(selector)
	b.eval(fmt.Sprintf(`document.querySelector(%q).scrollIntoView({block: "center", inline: "center"})`, selector))
	// A click goes to what was last drawn at its point.
	b.await(selector)
	at := perform(b, chromedp.Evaluate[[]float64](fmt.Sprintf(`{
		const box = document.querySelector(%q).getClientRects()[0];
		[box.left + %g * box.width, box.top + box.height / 2];
	}`, selector, share)))
	return at[0], at[1]
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.point(selector, 0.5)))
}

// press types keys into an element.
func (b *browser) press(selector, keys string) {
	b.t.Helper()
	b.await(selector)
	b.eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) allowScripts(allow bool) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow})
	expect.NoError(b.t, err)
}

// eval returns a JavaScript expression as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	return perform(b, chromedp.Evaluate[string]("String("+expression+")"))
}

// want waits for a JavaScript expression to have a value.
func (b *browser) want(expression, value string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience / 4); ; time.Sleep(20 * time.Millisecond) {
		got := b.eval(expression)
		if got == value {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s\n got %q\nwant %q", expression, got, value)
		}
	}
}

// textOf is an expression for the visible text of what a selector matches, with
// a bar between two elements.
func textOf(selector string) string {
	return `[...document.querySelectorAll(` + strconv.Quote(selector) + `)].map((e) => e.innerText.replace(/\s+/g, " ").trim()).join(" | ")`
}
