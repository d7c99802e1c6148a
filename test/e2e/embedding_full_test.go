//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/examples/books"
)

func TestFullDemoBooks(t *testing.T) {
	t.Parallel()
	cmd, requireClean := sandboxCommand(t, "demo", "books")
	p := run(t, cmd)
	<-p.Done() // however long the model takes to download
	require.NoError(t, p.exit())
	before, after, _ := strings.Cut(p.log(), "5. The same search")
	require.NotContains(t, before, "The War of the Worlds")
	require.Regexp(t, `SUMMARY\n +0\.\d+ +The War of the Worlds`, after)
	requireClean()
}

func TestFullTheBooksExampleFindsTheEndOfALongText(t *testing.T) {
	s := newStream(t)
	var example struct{ Config keys }
	require.NoError(t, json.Unmarshal(books.Connector, &example))
	s.connect(example.Config, s.config())
	outputOf(t, 0, produceCommand(t, s.kafka, s.name, "--key", "shelfmark", "../../examples/books/books.csv"), "")
	licence, err := os.ReadFile("../../LICENSE")
	require.NoError(t, err)
	const end = "To bake sourdough bread, feed the starter with flour and water, knead the dough, and let the loaf rise overnight. "
	long, err := json.Marshal(props{"title": "Terms", "summary": fmt.Sprintf("%s\n\n%s", licence, strings.Repeat(end, 10))})
	require.NoError(t, err)
	require.Greater(t, len(s.settle(kv("long", string(long)))), 20+8)

	for query, key := range map[string]string{"hunting a whale": "00101", "a recipe for baking": "long", "a blood-drinking count": "00104"} {
		require.Equal(t, []string{idOf(key)}, searchIDs(s.worker, s.name, query, "--limit", "1"), query)
	}
	require.Equal(t, []string{idOf("00118")}, searchIDs(s.worker, s.name, "hunting a whale", "--filter", "year<1800", "--filter", "genre=adventure"))
	require.Len(t, s.settle(tombstone("long")), 20)
}
