package steps_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"vecsink/test/testenv"
)

const entities = `id,type,name,aliases
007,person,Marie Curie,Curie|Marie Skłodowska
p2,person,Pierre Curie,Curie
o1,organization,Institut Curie,
o2,organization,World Health Organization,WHO|世界卫生组织
o3,organization,AT&T,
`

func TestLinkEntities(t *testing.T) {
	r := newRig(t)
	r.start(chain("e:LinkEntities", "fields=title,parts", "list.file="+r.file("e.csv", entities)))
	r.send(`a {"title":"WHO visits the Institut Curie","parts":[{"p":"Marie Skłodowska’s notes"},"and Marie\nCurie's","据世界卫生组织报道"]}`,
		`b {"title":"Who is Curie? Not Marie","parts":["Curie, nor AT&Tx"],"persons":"old"}`, `c`)
	require.Equal(t, `[{"id":"o2","name":"World Health Organization"},{"id":"o1","name":"Institut Curie"}]`, r.stored("a", "organizations"))
	require.Equal(t, `[{"id":"007","name":"Marie Curie"}]`, r.stored("a", "persons"))
	require.Equal(t, "[][]", r.stored("b", "organizations")+r.stored("b", "persons"))
}

func TestKeywords(t *testing.T) {
	r := newRig(t)
	r.start(chain("k:Keywords", "list.file="+r.file("k.csv", "name,aliases\nmachine learning,neural network\nbiology,neural network; cell\nC++,\n.NET,\nC,\nlearning,\nStraße,\n")))
	for text, want := range map[string]string{
		"Machine-Learning in C++ on .net":    `["machine learning","C++",".NET"]`,
		"A neural network. Net of cellars":   `["biology","machine learning"]`,
		"machine. Learning C in the STRASSE": `["learning","C","Straße"]`,
	} {
		r.send(textLine("a", text))
		require.Equal(t, want, r.stored("a", "topics"), text)
	}
}

func TestListsAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("id\ttype\tname\r\n007\tperson\tÉmile Zola\r\n")
	require.NoError(t, err)
	for name, content := range map[string]string{
		"excel.csv":      "\ufeffID;Type;Name;Aliases\r\n007;Person; Émile Zola ;-\r\n;;;\r\n",
		"pandas.csv":     ",id,type,name\n0,007,person,Émile Zola\n",
		"decomposed.csv": "id,type,name\n007,person,E\u0301mile\u00a0Zola",
		"unicode.txt":    utf16,
		"lines.jsonl":    `{"id":"007","type":"person","name":"Zola","aliases":["Émile Zola"]}`,
	} {
		r := newRig(t)
		r.start(chain("e:LinkEntities", "output=ids", "list.file="+r.file(name, content))).send(textLine("a", "by Émile Zola"))
		require.Equal(t, `["007"]`, r.stored("a", "persons"), name)
	}
	for content, want := range map[string]string{
		"id,type,name\n1,person,\xc9mile Zola\n": "vecsink produce",
		"Ada Lovelace,person\nZola,person\n":     `needs the column or field "name"`,
		"name,type\nParis,city\n":                `entry 1: the text "Paris": its type must be organization or person`,
		"":                                       "there is no header",
	} {
		r := newRig(t)
		require.ErrorContains(t, r.start(chain("e:LinkEntities", "list.file="+r.file("e.csv", content))).failure(`a {}`), want)
	}
}

func TestALinkOutOfTheAllowedFolderIsRefused(t *testing.T) {
	r := newRig(t)
	path := filepath.Join(r.folder, "e.csv")
	require.NoError(t, os.Symlink(newRig(t).file("e.csv", entities), path))
	require.ErrorContains(t, r.start(chain("e:LinkEntities", "list.file="+path)).failure(`a {}`), "escapes")
}

func (r *rig) eventuallyFinds(want string) {
	r.t.Helper()
	testenv.Eventually(r.t, time.Minute, func() error {
		r.send(textLine("a", "rain and snow"))
		if r.stored("a", "topics") != want {
			return fmt.Errorf("found %s", r.stored("a", "topics"))
		}
		return nil
	})
}

func TestAChangedFileIsPickedUpAndABrokenOneIsNot(t *testing.T) {
	r := newRig(t)
	r.start(chain("k:Keywords", "list.refresh.ms=10", "list.file="+r.file("k.csv", "name\nrain\n"))).eventuallyFinds(`["rain"]`)
	r.file("k.csv", "name\n\"snow\n")
	testenv.Eventually(t, time.Minute, func() error {
		if r.host.Meters.Counter("list_faults").Load() == 0 {
			return fmt.Errorf("no fault is counted")
		}
		return nil
	})
	r.eventuallyFinds(`["rain"]`)
	r.file("k.csv", "name\nsnow\n")
	r.eventuallyFinds(`["snow"]`)
}

func TestAListInATopic(t *testing.T) {
	broker := testenv.Broker(t)
	for _, topic := range []string{"phrases", "other"} {
		require.NoError(t, broker.Cluster.CreateTopic(topic, 2, settings{"cleanup.policy": "compact"}))
	}
	broker.Produce(t, "phrases", testenv.KV("1", `{"name":"wet","aliases":["rain"]}`), testenv.KV("2", "not JSON"))
	r := newRig(t)
	r.broker = broker.Addr
	r.start(chain("k:Keywords", "list.topic=phrases")).eventuallyFinds(`["wet"]`)
	broker.Produce(t, "phrases", testenv.KV("1", `{"name":"cold","aliases":"snow|ice"}`), testenv.KV("2", `{"name":"rain"}`))
	r.eventuallyFinds(`["rain","cold"]`)
	broker.Produce(t, "phrases", testenv.Tombstone("1"))
	r.eventuallyFinds(`["rain"]`)

	broker.Produce(t, "other", testenv.KV("1", `{"title":"no list"}`))
	wrong := newRig(t)
	wrong.broker = broker.Addr
	require.ErrorContains(t, wrong.start(chain("k:Keywords", "list.topic=other")).failure(`a {}`), "offset 0 is no entry")
}
