//go:build full

package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/accessibility"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the console's pages")

// A browser is a Chromium tab. It uses the page as a person without a mouse does.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts the Chromium that is on the PATH. A script's error, or anything that the
// page's policy refuses, fails the test.
func newBrowser(t *testing.T) *browser {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.DisableGPU, chromedp.WSURLReadTimeout(waitTimeout), chromedp.StartTimeout(waitTimeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, quit := chromedp.NewContext(allocator)
	var watching sync.WaitGroup
	t.Cleanup(func() {
		quit()
		release()
		watching.Wait()
	})
	require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)), "these tests need chromium on the PATH")
	messages := chromedp.Console(ctx)
	watching.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Exception != nil || m.Source == "security" {
				t.Errorf("%s:%d: %s", m.URL, m.Line+1, m.Text)
			}
		}
	})
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// await returns once the JavaScript expression holds.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	testenv.Eventually(b.t, waitTimeout, func() error {
		ctx, cancel := context.WithTimeout(b.ctx, 30*time.Second)
		defer cancel()
		holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if err == nil && !holds {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			return fmt.Errorf("not %s, on the page:\n%s", expression, text)
		}
		return err
	})
}

func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%q)].some(e => e.innerText.includes(%q))`, selector, text)
}

// tabTo presses Tab, or Shift and Tab, until the element has the focus.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	b.await(`document.querySelector(%q)?.checkVisibility()`, selector)
	for range 200 {
		position, err := chromedp.Run(b.ctx, chromedp.Evaluate[int](fmt.Sprintf(`document.activeElement.compareDocumentPosition(document.querySelector(%q))`, selector)))
		require.NoError(b.t, err)
		const same, preceding = 0, 2
		switch {
		case position == same:
			return
		case position&preceding != 0:
			b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
		default:
			b.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func (b *browser) press(selector string) {
	b.t.Helper()
	b.tabTo(selector)
	b.await(`!document.activeElement.ariaDisabled`)
	b.do(chromedp.KeyEvent(kb.Enter))
}

// typeIn replaces an input's text.
func (b *browser) typeIn(selector, text string) {
	b.t.Helper()
	b.tabTo(selector)
	b.await(`(document.activeElement.select(), true)`)
	b.do(chromedp.KeyEvent(text))
}

// inspect checks that a screen reader has a name for every control, that no record became
// markup, and that the page fits a desktop and a phone.
func (b *browser) inspect(name string) {
	b.t.Helper()
	tree, err := chromedp.Call(b.ctx, accessibility.GetFullAXTree, accessibility.GetFullAXTreeParams{})
	require.NoError(b.t, err)
	controls := 0
	for _, node := range tree.Nodes {
		if !node.Ignored && slices.Contains([]string{"button", "link", "textbox", "searchbox", "combobox", "checkbox", "image"}, strings.Trim(string(node.Role.Value), `"`)) {
			controls++
			require.NotEqual(b.t, `""`, string(node.Name.Value), "a %s on %s has no name", node.Role.Value, name)
		}
	}
	require.Positive(b.t, controls)
	b.await(`!document.querySelector("main img, main b")`)

	for _, screen := range []struct {
		name, scheme  string
		width, height int64
	}{{"phone", "dark", 360, 740}, {"desktop", "light", 1280, 800}} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}})
		require.NoError(b.t, err)
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		b.await(`innerWidth === %d && document.documentElement.scrollWidth <= innerWidth`, screen.width)
		if *screenshots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+screen.name+".png"), picture, 0o644))
		}
	}
}
