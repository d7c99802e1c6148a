package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// SEEDS=n runs more of them.
func TestRandomChangesNeverLeaveAWrongStoreRunning(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("SEEDS"), "2"), 10, 64)
	require.NoError(t, err)
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed+1), func(t *testing.T) { runRandomChanges(newStream(t), seed+1) })
	}
}

// A design is the part of a config that the test varies.
type design struct {
	byField, jsonKeys, otherCollection, tagged, keepsDeleted, embeds, prefixed bool
	// These decide nothing about objects.
	tasks, batch int
	overREST     bool
}

// A rowChange is a record. A version of 0 is a tombstone.
type rowChange struct{ key, version int }

// A changingStream is a connector, with a model of what its store must hold.
type changingStream struct {
	*stream
	random         *rand.Rand
	service        *embeddingtest.Server
	workerSettings []keys
	home           string // the collection without otherCollection

	design  design
	log     []rowChange // since the store was last filled again
	end     int64       // of the topic
	damaged bool        // whether objects or unread records have been removed since then
}

func runRandomChanges(s *stream, seed uint64, workerSettings ...keys) {
	c := &changingStream{
		stream: s, random: rand.New(rand.NewPCG(seed, 0)), service: embeddingtest.Start(s.t, embeddingtest.Options{}),
		workerSettings: workerSettings, home: s.collection, design: design{tasks: 1, batch: 100},
	}
	c.connect(c.keysOf(c.design))
	c.write(20, 0)
	c.requireRightOrFailed()
	steps := []func(){c.reconfigure, c.reconfigure, c.retune, c.pauseForLong, c.pauseForLong, c.recreate, c.restartWorker, c.dropUnderTask}
	for range 12 {
		step := c.random.IntN(len(steps))
		c.t.Logf("step %d with %+v", step, c.design)
		steps[step]()
		c.requireRightOrFailed()
		c.write(3, 1)
		c.requireRightOrFailed()
	}
}

func (c *changingStream) toss() bool { return c.random.IntN(2) == 0 }

func (c *changingStream) keysOf(d design) keys {
	config := merged(byKey, keys{
		"tasks.max": strconv.Itoa(d.tasks), "batch.size": strconv.Itoa(d.batch), "late.write.window.ms": "1",
		"collection.mapping": c.collectionOf(d), "delete.enabled": strconv.FormatBool(d.deletes()),
	})
	add := func(when bool, more keys) {
		if when {
			maps.Copy(config, more)
		}
	}
	add(d.byField, keys{"document.id.strategy": "FieldIdStrategy", "document.id.field.name": "sku"})
	add(d.jsonKeys, keys{"key.converter": "JsonConverter"})
	add(d.tagged, keys{"transforms": "t", "transforms.t.type": "InsertField$Value", "transforms.t.static.field": "tag", "transforms.t.static.value": "x"})
	add(d.embeds, c.service.Config("openai"))
	add(d.embeds && d.prefixed, keys{"embedding.document.prefix": "passage:"})
	add(d.overREST, overREST)
	return config
}

func (d design) deletes() bool { return !d.byField && !d.keepsDeleted }

func (c *changingStream) collectionOf(d design) string {
	if d.otherCollection {
		return c.home + "Other"
	}
	return c.home
}

func (c *changingStream) write(upserts, deletes int) {
	var messages []testenv.Message
	for n := range deletes + upserts {
		change := rowChange{key: c.random.IntN(40)}
		message := tombstone(fmt.Sprintf(`"k%d"`, change.key))
		if n >= deletes {
			change.version = int(c.end) + 1
			message.Value = fmt.Appendf(nil, `{"sku": "s%d", "text": "version %d"}`, change.key, change.version)
		}
		c.log, c.end = append(c.log, change), c.end+1
		messages = append(messages, message)
	}
	c.produce(messages...)
}

func summary(text, tag any, vector []float32) string {
	return fmt.Sprintf("%v %v %.3f", text, tag, vector)
}

// want returns what the present config makes of the whole log, by ID.
func (c *changingStream) want() map[string]string {
	d, objects := c.design, map[string]string{}
	for _, change := range c.log {
		id := idOf(fmt.Sprintf(`"k%d"`, change.key))
		if d.byField {
			id = idOf(fmt.Sprint("s", change.key))
		} else if d.jsonKeys {
			id = idOf(fmt.Sprint("k", change.key))
		}
		if change.version == 0 {
			if d.deletes() {
				delete(objects, id)
			}
			continue
		}
		text := fmt.Sprint("version ", change.version)
		var tag any
		var vector []float32
		if d.tagged {
			tag = "x"
		}
		if d.embeds {
			vector = embeddingtest.Vector(map[bool]string{true: "passage: "}[d.prefixed]+text, embeddingtest.DefaultDimensions)
		}
		objects[id] = summary(text, tag, vector)
	}
	return objects
}

// requireRightOrFailed waits until the store equals the model, or until a task has failed for a reason that the test has given it.
func (c *changingStream) requireRightOrFailed() {
	c.t.Helper()
	const reasons = lostObjects + "|were removed before they were read"
	var trace string
	failed := func() bool {
		for _, task := range c.status(c.name).Tasks {
			if task.State == "FAILED" {
				trace = task.Trace
				return true
			}
		}
		return false
	}
	testenv.Eventually(c.t, waitTimeout, func() error {
		if failed() {
			return nil
		}
		if lag := c.kafka.Lag(c.t, "connect-"+c.name, c.name); lag != 0 {
			return fmt.Errorf("the lag is %d", lag)
		}
		got := map[string]string{}
		for id, o := range c.store.Objects(c.t, c.collection) {
			got[id] = summary(o.Properties["text"], o.Properties["tag"], vectorOf(o))
		}
		if want := c.want(); !maps.Equal(want, got) {
			return fmt.Errorf("no task has failed, and the store has %v in place of %v", got, want)
		}
		return nil
	})
	if trace == "" {
		return
	}
	require.True(c.t, c.damaged, trace)
	require.Regexp(c.t, reasons, trace)
	c.restartWorker()
	testenv.Eventually(c.t, waitTimeout, func() error {
		if !failed() {
			return fmt.Errorf("a restart has ended the failure %q", trace)
		}
		return nil
	})
	c.refill(c.design)
}

func vectorOf(o testenv.Object) []float32 {
	vector := o.Vector
	numbers, _ := o.Vectors["default"].([]any)
	for _, number := range numbers {
		vector = append(vector, float32(number.(float64)))
	}
	return vector
}

// refill takes the way on that every refusal offers, with a new snapshot of the source.
func (c *changingStream) refill(next design) {
	c.startOver(func() {
		c.dropCollection()
		c.expireBefore(c.end)
		c.log, c.damaged = nil, false
		require.True(c.t, c.offer(next), "after a reset")
		c.write(20, 0)
	})
	c.awaitTasks(c.name, "RUNNING", "")
	c.drain()
}

// offer reports whether the worker has taken the design.
func (c *changingStream) offer(next design) bool {
	response, answer := c.request(http.MethodPut, c.path("/config"), c.config(c.keysOf(next))) //nolint:bodyclose // closed already
	if response.StatusCode == http.StatusBadRequest && strings.Contains(answer, "accept.changes=") {
		return false
	}
	require.Less(c.t, response.StatusCode, 300, answer)
	c.design, c.collection = next, c.collectionOf(next)
	return true
}

func (c *changingStream) otherDesign() design {
	d := c.design
	options := []*bool{&d.byField, &d.jsonKeys, &d.otherCollection, &d.tagged, &d.keepsDeleted, &d.embeds, &d.prefixed}
	option := options[c.random.IntN(len(options))]
	*option = !*option
	return d
}

func (c *changingStream) reconfigure() {
	next := c.otherDesign()
	if !c.offer(next) && c.toss() {
		c.refill(next)
	}
}

func (c *changingStream) retune() {
	next := c.design
	next.tasks, next.batch, next.overREST = 1+c.random.IntN(2), 1+c.random.IntN(10), c.toss()
	require.True(c.t, c.offer(next), "a harmless change")
}

func (c *changingStream) pauseForLong() {
	c.whilePaused(func() {
		read := c.end
		c.write(3, 1)
		if c.toss() {
			c.deleteGroup()
		}
		switch c.random.IntN(4) {
		case 0:
			c.expireBefore(read)
		case 1:
			c.expireBefore(c.end - 1)
			c.damaged = true
		case 2:
			c.drop()
		}
	})
}

func (c *changingStream) drop() {
	c.dropCollection()
	c.damaged = true
}

func (c *changingStream) recreate() {
	c.expect(http.StatusNoContent, http.MethodDelete, c.path(""), nil)
	if c.toss() {
		c.drop()
	}
	if !c.offer(c.otherDesign()) {
		require.True(c.t, c.offer(c.design), "the same config")
	}
}

func (c *changingStream) restartWorker() { c.redeploy(c.workerSettings...) }

// dropUnderTask lets Weaviate's auto-schema make the collection again, and restarts the worker before the task need have noticed.
func (c *changingStream) dropUnderTask() {
	c.drop()
	c.write(2, 0)
	c.restartWorker()
}
