package steps_test

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

const stateTopic = "vecsink-deduplicate-c-d"

func rigOn(t *testing.T, broker *testenv.Kafka) *rig {
	r := newRig(t)
	r.broker = broker.Addr
	return r
}

func article(subject string) string {
	var text strings.Builder
	for i := range 100 {
		fmt.Fprintf(&text, "%s%d word%d. ", subject, i, i)
	}
	return text.String()
}

func TestDeduplicateAcrossUpdatesDeletesRestartsAndReplays(t *testing.T) {
	broker := testenv.Broker(t)
	config := chain("w:Where", "expression=not value.hidden", "d:Deduplicate")
	r := rigOn(t, broker).start(config)
	log := r.send(textLine("a", "one two"), textLine("b", " one\n two "), textLine("a", "one two"), textLine("c", "One two"), `e1 {"text":" "}`, `e2 {"text":" "}`)
	require.Equal(t, []string{"a", "c", "e1", "e2"}, r.keys())

	r.stop()
	r.start(config)
	log = append(log, r.send(textLine("c", "one two"), `e1`, `e2`)...)
	require.Equal(t, []string{"a"}, r.keys(), "an update that is a duplicate does not stay stale")
	log = append(log, r.send("a", textLine("d", "one two"), textLine("f", "One two"), `d {"hidden":true}`, textLine("g", "one two"))...)
	require.Equal(t, []string{"f", "g"}, r.keys(), "a delete, an update and an earlier filter each free a text")

	written := len(broker.ReadAll(t, stateTopic))
	for _, dryRun := range []bool{false, true} {
		again := rigOn(t, broker)
		again.dryRun = dryRun
		require.NoError(t, again.start(config).feed(slices.Clone(log)))
		require.Equal(t, r.writes, again.writes)
		if dryRun {
			again.offsets = r.offsets
			again.send(textLine("h", "one two"), textLine("i", "new"), textLine("j", "new"))
			require.Equal(t, []string{"f", "g", "i"}, again.keys())
		}
	}
	require.Len(t, broker.ReadAll(t, stateTopic), written)
}

func TestADryRunCreatesNoTopic(t *testing.T) {
	broker := testenv.Broker(t)
	r := rigOn(t, broker)
	r.dryRun = true
	r.start(chain("d:Deduplicate")).send(textLine("a", "x"), textLine("b", "x"))
	require.Equal(t, []string{"a"}, r.keys())
	require.Nil(t, broker.Cluster.TopicInfo(stateTopic))
}

func TestNearDuplicates(t *testing.T) {
	r := rigOn(t, testenv.Broker(t)).start(chain("d:Deduplicate", "similarity=0.8"))
	text := article("tide")
	r.send(textLine("a", text), textLine("edited", "NEWS: "+strings.ToUpper(strings.Replace(text, "tide50", "ebb", 1))),
		textLine("half", text[:len(text)/2]+article("moon")[len(text)/2:]), textLine("a", text+" Updated."))
	require.Equal(t, []string{"a", "-edited", "half", "a"}, r.writes)
}

func TestWhatCountsAsOneDocument(t *testing.T) {
	const x = `"text":"x"`
	for name, c := range map[string]struct {
		config      settings
		lines, want []string
	}{
		"no key": {
			settings{"document.id.strategy": "NoIdStrategy", "delete.enabled": "false"},
			[]string{`- {` + x + `}`, `- {` + x + `}`, `- {"text":"y"}`},
			[]string{"@0", "@2"},
		},
		"the ID field": {
			settings{"document.id.strategy": "FieldIdStrategy", "delete.enabled": "false"},
			[]string{`- {"id":1,` + x + `}`, `- {"id":2,` + x + `}`, `- {"id":1,` + x + `}`},
			[]string{"1", "1"},
		},
		"a key that is made later": {
			chain("d:Deduplicate", "k:ValueToKey", "fields=id", "x:ExtractField$Key", "field=id"),
			[]string{`- {"id":1,` + x + `}`, `- {"id":1,` + x + `}`},
			[]string{"1"},
		},
		"tenants": {
			settings{"tenant.field": "t"},
			[]string{`a {"t":"1",` + x + `}`, `b {"t":"2",` + x + `}`, `a {"t":"2",` + x + `}`},
			[]string{"1/a", "2/b", "-2/a"},
		},
		"a scope": {
			settings{"transforms.d.scope": "value.t"},
			[]string{`a {"t":1,` + x + `}`, `b {"t":2,` + x + `}`, `c {"t":2,` + x + `}`},
			[]string{"a", "b", "-c"},
		},
		"plain text": {settings{"value.converter": "String", "transforms.d.delete.stored": "false"}, []string{"a x", "b x"}, []string{"a"}},
	} {
		r := rigOn(t, testenv.Broker(t)).start(chain("d:Deduplicate"), c.config)
		log := r.send(c.lines...)
		require.NoError(t, r.feed(slices.Clone(log)))
		require.Equal(t, slices.Concat(c.want, c.want), r.writes, name)
	}
}

func TestOneKeyInTwoTopicsDoesNotDeleteItself(t *testing.T) {
	r := rigOn(t, testenv.Broker(t)).start(chain("d:Deduplicate"), settings{"collection.mapping": "all"})
	messages := r.messages(textLine("a", "x"), textLine("a", "x"), textLine("b", "x"))
	messages[1].Topic, messages[2].Topic = "in2", "in2"
	require.NoError(t, r.feed(messages))
	require.Equal(t, []string{"a"}, r.keys())
}

func TestUnchangedColumnsAreNoDuplicates(t *testing.T) {
	r := rigOn(t, testenv.Broker(t))
	plan, err := r.compile(chain("d:Deduplicate"))
	require.NoError(t, err)
	session, err := plan.Open(t.Context())
	require.NoError(t, err)
	defer session.Close()
	const placeholder = "__debezium_unavailable_value"
	messages := r.messages(textLine("a", "x"), textLine("b", "y"), textLine("a", placeholder), textLine("b", placeholder), textLine("c", "x"), textLine("c", placeholder))
	session.UseSamples(messages)
	results, err := session.Documents(t.Context(), messages)
	require.NoError(t, err)
	require.Len(t, results, 6)
	require.Equal(t, []string{"a", "b", "a", "b", "-c", "-c"}, r.writes)
}

func TestTasksThatRaceKeepEachTextOnce(t *testing.T) {
	const tasks, texts = 4, 200
	broker := testenv.Broker(t)
	var rigs []*rig
	var racing sync.WaitGroup
	for i := range tasks {
		// Tasks with equal settings share their state, and the others have their own, as on another worker.
		r := rigOn(t, broker).start(chain("d:Deduplicate", fmt.Sprint("max.documents=", 5000+i/2)))
		rigs = append(rigs, r)
		racing.Go(func() {
			for text := 0; text < texts; text += 10 {
				var lines []string
				for j := range 10 {
					lines = append(lines, textLine(fmt.Sprint(i, "-", text+j), fmt.Sprint(text+j)))
				}
				messages := r.messages(lines...)
				for j := range messages {
					messages[j].Partition = int32(2*i + j%2)
				}
				if err := r.feed(messages); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	racing.Wait()
	kept := map[string]int{}
	for _, r := range rigs {
		for _, key := range r.keys() {
			kept[r.stored(key, "text")]++
		}
	}
	for text := range texts {
		require.Equal(t, 1, kept[fmt.Sprint(text)], text)
	}
}

// Version 1 of the state, for one document and its duplicate. Later releases must read it.
const storedPrint = "024ea46c5bb6444f244e8f925a0cbae929cbc8df71dcec149cd4cdda602ba0c5ebd81851f75bc313561d22a699fa9874c3d64ce8704b1b21007f1b71e1edcd62f87d27a8ab6e" +
	"09488046681d6c295b4beb746a0cceae614051e94011d3d39462f617979edfe4d53bfb346de161606d2a63083e1de2173466375e214578616def7684f19038a1953410781e2bee2ee537ad"

var storedState = [][2]string{
	{"01635f618a4cad081a9382013af9ee56c0a3", "3b196fd4907bedf5" + storedPrint},
	{"01644245a6ce7b294b3cebf5fb9fc53dcbdf", "3b196fd4907bedf50000000000000000000000000000018bcfe5680000" + storedPrint},
	{"0164ae807d222bf4d8782818d270969fb115", "5c53585edd9ec2960000000000000000000000010000018bcfe5680101000000000000000100"},
	{"01635f618a4cad081a9382013af9ee56c0a3", ""},
}

func TestTheStoredFormatStays(t *testing.T) {
	const text = "Zoë’s café re-opened on 3 May, 東京 says."
	broker := testenv.Broker(t)
	rigOn(t, broker).start(chain("d:Deduplicate", "similarity=0.9")).send(textLine("a", text), textLine("b", text))
	var written [][2]string
	for _, m := range broker.ReadAll(t, stateTopic) {
		written = append(written, [2]string{hex.EncodeToString(m.Key), hex.EncodeToString(m.Value)})
	}
	require.Equal(t, storedState, written)

	for key, want := range map[string]string{"\x02d0123456789abcdef": "from a later release", "order-1": "it is not Deduplicate's"} {
		topic := testenv.UniqueName(t, "state")
		config := chain("d:Deduplicate", "state.topic="+topic)
		r := rigOn(t, broker).start(config)
		r.send(textLine("a", "x"))
		broker.Produce(t, topic, testenv.KV(key, "?"))
		require.ErrorContains(t, r.failure(textLine("b", "y")), want)
	}
}
