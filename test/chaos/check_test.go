//go:build full

package chaos

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"

	"vecsink/test/embeddingtest"
	"vecsink/test/testenv"
)

// A finding is one way in which the outcome differs from the log.
type finding struct{ kind, detail string }

const (
	lost            = "lost"
	stale           = "stale"
	broughtBack     = "brought back from deletion"
	stray           = "stray object"
	unfindable      = "not found by its own vector"
	noDeadLetter    = "bad record without a dead letter"
	wrongDeadLetter = "good record among the dead letters"
	failed          = "failed task"
)

// idOf is Java's UUID.nameUUIDFromBytes, written without the product's code.
func idOf(key string) uuid.UUID {
	id := uuid.UUID(md5.Sum([]byte(key)))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return id
}

// A model is what a log should leave behind.
type model struct {
	rows    map[string]*row // by key; nil once deleted
	history map[string][]string
	bad     map[string]bool // by partition and offset
	// superseded has the misfits that a good change of the same key follows.
	superseded map[string]bool
}

func modelOf(log []*sarama.ConsumerMessage) model {
	m := model{rows: map[string]*row{}, history: map[string][]string{}, bad: map[string]bool{}, superseded: map[string]bool{}}
	misfits := map[string][]string{} // by key
	for _, message := range log {
		key, at, change := string(message.Key), fmt.Sprint(message.Partition, "@", message.Offset), "delete"
		switch value := message.Value; {
		case value == nil:
			m.rows[key] = nil
		case value[0] != 0:
			m.bad[at], change = true, "bad"
		case binary.BigEndian.Uint32(value[1:]) == misfitSchema:
			m.bad[at], change = true, "misfit"
			misfits[key] = append(misfits[key], at)
		default:
			next := new(row)
			if _, err := rowSchema.Decode(value[5:], next); err != nil {
				panic(err)
			}
			change = fmt.Sprint("version ", next.Version)
			switch {
			case next.Body != unchanged:
				m.rows[key] = next
			case m.rows[key] == nil: // the producer failed to write the record that had the body
				m.bad[at], change = true, change+" with an unknown body"
			default:
				next.Body, change = m.rows[key].Body, change+" with the same body"
				m.rows[key] = next
			}
		}
		if !m.bad[at] {
			for _, misfit := range misfits[key] {
				m.superseded[misfit] = true
			}
		}
		m.history[key] = append(m.history[key], at+" "+change)
	}
	return m
}

// check compares a collection and a dead letter topic, object by object, with the log's model.
func check(log []*sarama.ConsumerMessage, objects map[string]testenv.Object, deadLetters []*sarama.ConsumerMessage, s setup) (findings []finding) {
	chunked := s.chunked()
	m := modelOf(log)
	documents := map[string][]testenv.Object{}
	for id, object := range objects {
		if chunked {
			id = uuidOf(fmt.Sprint(object.Properties["chunk_of"]))
		}
		documents[id] = append(documents[id], object)
	}
	for key, want := range m.rows {
		id := idOf(key).String()
		got := documents[id]
		delete(documents, id)
		detail := fmt.Sprintf("%s, after %q, is %v", key, m.history[key], got)
		switch {
		case want == nil && got != nil:
			findings = append(findings, finding{broughtBack, detail})
		case want != nil && got == nil:
			findings = append(findings, finding{lost, detail})
		case want != nil && !want.isHeldBy(got, chunked):
			findings = append(findings, finding{stale, detail})
		}
	}
	for id, got := range documents {
		findings = append(findings, finding{stray, fmt.Sprint(id, got)})
	}
	return append(findings, m.checkDeadLetters(deadLetters, s.kind)...)
}

func (r row) isHeldBy(objects []testenv.Object, chunked bool) bool {
	text := func(o testenv.Object, property string) string {
		value, _ := o.Properties[property].(string)
		return value
	}
	index := func(o testenv.Object) float64 {
		value, _ := o.Properties["chunk_index"].(float64)
		return value
	}
	slices.SortFunc(objects, func(a, b testenv.Object) int { return cmp.Compare(index(a), index(b)) })
	var words []string
	for i, o := range objects {
		chunk := text(o, "chunk_text")
		if o.Properties["version"] != float64(r.Version) || index(o) != float64(i) || chunk != "" && !sameVector(o.Vector, embeddingtest.Vector(chunk, dimensions)) {
			return false
		}
		words = append(words, strings.Fields(chunk)...)
	}
	if text(objects[0], "body") != r.Body {
		return false
	}
	if chunked {
		return slices.Equal(words, strings.Fields(r.Body))
	}
	return sameVector(objects[0].Vector, r.Point)
}

func sameVector(got, want []float32) bool {
	return slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 })
}

func (m model) checkDeadLetters(deadLetters []*sarama.ConsumerMessage, kind *storeKind) (findings []finding) {
	copied := map[string]bool{}
	for _, deadLetter := range deadLetters {
		headers := map[string]string{}
		for _, h := range deadLetter.Headers {
			headers[strings.TrimPrefix(string(h.Key), "__connect.errors.")] = string(h.Value)
		}
		at := headers["partition"] + "@" + headers["offset"]
		copied[at] = true
		if !m.bad[at] {
			findings = append(findings, finding{wrongDeadLetter, at + ": " + headers["exception.message"]})
		}
	}
	for at := range m.bad {
		mayBeUnsent := kind.serverJudgesValues && m.superseded[at]
		if !copied[at] && !mayBeUnsent {
			findings = append(findings, finding{noDeadLetter, at})
		}
	}
	return findings
}

func kindsOf(findings []finding) (kinds []string) {
	for _, f := range findings {
		kinds = append(kinds, f.kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

func TestFullTheCheckerTellsEachKindOfDifference(t *testing.T) {
	var log []*sarama.ConsumerMessage
	write := func(key string, value []byte) {
		log = append(log, &sarama.ConsumerMessage{Key: []byte(key), Value: value, Offset: int64(len(log))})
	}
	write("a", newRow(1, "one two").encode())
	write("a", newRow(2, unchanged).encode())
	write("b", newRow(3, "three").encode())
	write("b", nil)
	write("a", []byte("not Avro"))
	chunk := func(key string, version, index float64, text string) testenv.Object {
		return testenv.Object{Vector: embeddingtest.Vector(text, dimensions), Properties: map[string]any{
			"chunk_of": idOf(key).String(), "version": version, "chunk_index": index, "chunk_text": text, "body": "one two",
		}}
	}
	deadLetter := func(offset string) *sarama.ConsumerMessage {
		return &sarama.ConsumerMessage{Headers: []*sarama.RecordHeader{
			{Key: []byte("__connect.errors.partition"), Value: []byte("0")}, {Key: []byte("__connect.errors.offset"), Value: []byte(offset)},
		}}
	}
	chunked, whole := setup{seed: 2, kind: weaviate}, setup{seed: 1, kind: weaviate}
	type objects = map[string]testenv.Object
	first, second, deadLetters := chunk("a", 2, 0, "one"), chunk("a", 2, 1, "two"), []*sarama.ConsumerMessage{deadLetter("4")}
	for name, c := range map[string]struct {
		objects objects
		kinds   []string
	}{
		"all is well":    {objects{"0": first, "1": second}, nil},
		"no object":      {objects{}, []string{lost}},
		"an old chunk":   {objects{"0": first, "1": chunk("a", 1, 1, "two")}, []string{stale}},
		"a chunk short":  {objects{"0": first}, []string{stale}},
		"a chunk over":   {objects{"0": first, "1": second, "2": chunk("a", 2, 2, "two")}, []string{stale}},
		"a wrong vector": {objects{"0": first, "1": {Properties: second.Properties, Vector: first.Vector}}, []string{stale}},
		"a deleted key":  {objects{"0": first, "1": second, "2": chunk("b", 3, 1, "three")}, []string{broughtBack}},
		"an unknown key": {objects{"0": first, "1": second, "2": chunk("c", 3, 0, "three")}, []string{stray}},
	} {
		assert.Equal(t, c.kinds, kindsOf(check(log, c.objects, deadLetters, chunked)), name)
	}
	assert.Equal(t, []string{noDeadLetter, wrongDeadLetter}, kindsOf(check(log, objects{"0": first, "1": second}, []*sarama.ConsumerMessage{deadLetter("1")}, chunked)))

	stored := func(vector []float32) objects {
		return objects{idOf("a").String(): {Vector: vector, Properties: map[string]any{"version": 2.0, "body": "one two"}}}
	}
	assert.Empty(t, check(log, stored(vectorOf(2, unchanged)), deadLetters, whole), "a record's own vector")
	assert.Equal(t, []string{stale}, kindsOf(check(log, stored(vectorOf(1, "one two")), deadLetters, whole)), "an earlier record's vector")
}

func TestFullTheCheckerExcusesOnlyAMisfitThatNeedNotBeSent(t *testing.T) {
	var log []*sarama.ConsumerMessage
	for offset, value := range [][]byte{textForNumber.encode(), []byte("not Avro"), nil, textForNumber.encode()} {
		log = append(log, &sarama.ConsumerMessage{Key: []byte("a"), Value: value, Offset: int64(offset)})
	}
	missing := []finding{{noDeadLetter, "0@1"}, {noDeadLetter, "0@3"}}
	assert.ElementsMatch(t, missing, check(log, nil, nil, setup{kind: openSearch}))
	assert.ElementsMatch(t, append(missing, finding{noDeadLetter, "0@0"}), check(log, nil, nil, setup{kind: weaviate}))
}

func TestFullTheCheckerNoticesAnObjectThatASearchMisses(t *testing.T) {
	objects := map[string]testenv.Object{"found": {Vector: []float32{1}}, "missed": {Vector: []float32{2}}, "without a vector": {}}
	assert.Equal(t, []string{"missed"}, missedBy(func([]float32, int) []string { return []string{"found"} }, objects))
}
