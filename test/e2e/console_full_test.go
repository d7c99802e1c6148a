//go:build full

package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
)

// consoleMarkup is text that a careless page would render.
const consoleMarkup = `<b>bold</b> & <img src=none.png>`

func TestFullTheConsoleRunsAConnectorByKeyboard(t *testing.T) {
	s := newStream(t, keys{"rest.auth.tokens": "t0ken"})
	s.header.Set("Authorization", "Bearer t0ken")
	s.connect(byKey, s.tolerant(), embeddingtest.Start(t, embeddingtest.Options{}).Config("openai"), keys{
		"vector.strategy": "EmbeddingVectorStrategy", "embedding.fields": "title",
		"transforms": "year", "transforms.year.type": "Cast$Value", "transforms.year.spec": "year:int32",
	})
	s.drain(
		kv("darwin", `{"title":"On the Origin of Species","year":1859}`),
		kv("markup", fmt.Sprintf(`{"title":%q,"year":2000}`, consoleMarkup)),
		kv(consoleMarkup, `{"title":"Principia","year":"MDCLXXXVII"}`),
	)
	b := newBrowser(t)
	tab := func(name string) { b.press(fmt.Sprintf(`.tabs a[href$="/%s"]`, name)) }

	b.do(chromedp.Navigate(s.url + "/console"))
	b.typeIn("#token", "wrong"+kb.Enter)
	b.awaitText("[role=alert]", "does not accept this token")
	b.inspect("login")
	b.typeIn("#token", "t0ken"+kb.Enter)
	b.awaitText(".row .badge", "ok")
	b.inspect("list")

	b.press(".row a")
	b.await(`document.activeElement.innerText === %q`, s.name)
	b.await(`[...document.querySelectorAll(".stage h3")].map(e => e.innerText).join() === "Kafka,convert,transform: year,map,prepare,embed,write,Weaviate"`)
	b.awaitText(".stage:nth-child(3)", "1 error")
	b.awaitText(".stage.end", "1 dead letter")
	b.awaitText("pre", "transform year")

	b.press("#toggle")
	b.awaitText(".title .badge", "paused")
	s.awaitTasks(s.name, "PAUSED", "")
	s.produce(kv("newton", `{"title":"Opticks","year":1704}`))
	b.await(`document.querySelector("svg.lag[role=img]").ariaLabel.includes("to 1,")`)
	b.await(`document.activeElement.innerText === "Resume"`) // the focus has outlasted the updates
	b.press("#toggle")
	s.drain()
	before := strings.Count(s.log(), "msg=reading")
	b.press("#restart")
	s.awaitLog(fmt.Sprintf(`(?s)(msg=reading.*){%d}`, before+1))
	b.awaitText(".title .badge", "ok")
	b.inspect("overview")

	tab("search")
	b.typeIn("#query", "origin of species"+kb.Enter)
	b.awaitText("#hits li:first-child", "On the Origin of Species")
	b.awaitText("#hits", consoleMarkup)
	b.inspect("search")

	tab("config")
	b.awaitText("#verdict", "valid")
	b.typeIn(`[name="tasks.max"]`, "many")
	b.awaitText("#verdict", "1 key to fix: tasks.max")
	b.press("#save")
	b.await(`document.activeElement.matches('[name="tasks.max"][aria-invalid=true]')`)
	b.typeIn(`[name="tasks.max"]`, "1")
	b.typeIn(`[name="collection.mapping"]`, "Elsewhere")
	b.awaitText("#verdict", "2 keys to fix: collection.mapping, accept.changes")
	b.awaitText(".errors", "the new collection would lack what is stored so far")
	b.typeIn(`[name="collection.mapping"]`, s.name)
	b.typeIn(`[name="transforms.year.spec"]`, "title:string")
	b.typeIn(`[name="transforms"]`, "year,drop")
	b.typeIn(`[name="transforms.drop.type"]`, "ReplaceField$Value")
	b.await(`document.querySelector('[name="transforms.drop.exclude"]')`)
	b.typeIn(`[name="transforms.drop.exclude"]`, "year")
	b.awaitText("#verdict", "valid")
	b.press("#try")
	b.awaitText("#trial", consoleMarkup)
	b.awaitText("#trial", "Principia")
	b.inspect("config")
	s.expect(http.StatusOK, http.MethodPatch, s.path("/config"), keys{"batch.size": "77"})
	b.press("#save")
	b.awaitText("[role=alert]", "someone else has changed batch.size.")
	b.press("#save")
	b.awaitText(".stage h3", "transform: drop")
	require.Subset(t, decode[keys](t, s.expect(http.StatusOK, http.MethodGet, s.path("/config"), nil)), keys{"transforms.drop.exclude": "year", "batch.size": "77"})

	s.awaitTasks(s.name, "RUNNING", "^$")
	tab("dead-letters")
	b.awaitText("#letters", "1 dead letter in")
	b.press("#letters summary")
	b.awaitText("#letters dd", consoleMarkup)
	b.press("#replay")
	b.awaitText("#replayed", "1 replayed")
	b.inspect("dead-letters")
	require.Equal(t, "Principia", s.store.Objects(t, s.collection)[idOf(consoleMarkup)].Properties["title"])

	s.Kill()
	b.awaitText("#trouble", "The worker does not answer")
}

func TestFullTheConsoleCreatesAConnectorBehindAPassword(t *testing.T) {
	s := newStream(t, keys{"rest.auth.users": "ann:pw"})
	s.header.Set("Authorization", "Basic YW5uOnB3")
	name := "a/b %20 " + consoleMarkup
	b := newBrowser(t)
	b.do(chromedp.Navigate(strings.Replace(s.url, "//", "//ann:pw@", 1) + "/console/"))
	b.awaitText("main", "no connectors yet")
	b.press(`a[href="#/new"]`)
	b.awaitText("#verdict", "to fix")
	b.await(`[...document.querySelector('[name="document.id.strategy"]').list.options].some(o => o.value.endsWith("KafkaIdStrategy"))`)
	b.typeIn(`[name="name"]`, name)
	b.typeIn(`[name="topics"]`, s.name)
	b.typeIn(`[name="weaviate.connection.url"]`, s.store.URL)
	b.tabTo(`[aria-label="Set weaviate.grpc.url to empty"]`)
	b.do(chromedp.KeyEvent(" "))
	b.await(`JSON.parse(document.querySelector("#json").value)["weaviate.grpc.url"] === ""`)
	b.typeIn("#sample-value", `{"serial":9007199254740993}`)
	b.press("#try")
	b.awaitText("#trial", "9007199254740993")
	b.inspect("new")
	b.press("#save")
	b.awaitText("h1", name)

	s.produce(kv("k", "{"))
	b.awaitText(".title .badge", "failed")
	b.awaitText("pre.problem", "offset 0")
	b.inspect("failed")
	require.Equal(t, "FAILED", s.status(url.PathEscape(name)).Tasks[0].State)
}
