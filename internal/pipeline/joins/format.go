package joins

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"vecsink/internal/pipeline/debezium"
	"vecsink/internal/pipeline/rowcodec"
	"vecsink/internal/pipeline/rowstore"
	"vecsink/internal/source"
	"vecsink/record"
)

// The joins' keys in the row state. Each starts with the format's version.
// Later releases must go on reading these keys and their values.
const (
	rowPrefix        = "1/join/row/"        // topic, row ID: a [row]
	partPrefix       = "1/join/part/"       // topic, row ID, body hash, number: one part of a large row's body
	linkPrefix       = "1/join/link/"       // side, join key, row ID: the row's partition
	noticePrefix     = "1/join/notice/"     // journal, sequence number: a list of join keys
	checkpointPrefix = "1/join/checkpoint/" // topic, partition: a [checkpoint]
)

// hashSize is the length of row IDs and of the hashes in join keys.
const hashSize = 16

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return string(sum[:hashSize])
}

func rowsOf(topic string) string { return rowPrefix + topic + "/" }

func rowKey(topic, keyText string) string { return rowsOf(topic) + hashOf([]byte(keyText)) }

func idIn(key string) string { return key[len(key)-hashSize:] }

// A joinKey is a join's name, a slash, and the hash of the values that its fields have in some row.
type joinKey string

func (k joinKey) joinName() string {
	name, _, _ := strings.Cut(string(k), "/")
	return name
}

// A side says which of a join's two rows a link belongs to.
type side uint8

const (
	parentSide side = 'p' // the row that gets the field
	childSide  side = 'c' // the row that goes into it
)

// A link is an entry of an index, which finds the rows on one side of a join that have a join key.
// The index is not written atomically with the row, so a link counts only if its row has it too.
type link struct {
	side side
	key  joinKey
	// shown is the hash of all that documents show of the row through this link. It is empty on the parent side.
	shown string
}

func linksOf(s side, key joinKey) string { return linkPrefix + string(rune(s)) + "/" + string(key) }

func (l link) entryKey(rowID string) string { return linksOf(l.side, l.key) + rowID }

func partitionValue(index int32) []byte { return strconv.AppendInt(nil, int64(index), 10) }

// A row is the last change to one key of a topic. A deleted row stays, without links or a body,
// so that an older record which is read later does not bring it back.
type row struct {
	partition int32
	offset    int64
	timestamp time.Time
	links     []link
	// truncated marks a main row that a truncate has removed, while its document may still be stored. It has no links.
	truncated bool
	// body is an encoded [body], or nil for a deleted row. If it is too large for one entry, it is stored
	// as that many parts, under its hash. So a new version never overwrites the parts of the old one.
	body     []byte
	parts    int
	bodyHash string
}

func (r *row) hasBody() bool { return r.body != nil || r.parts > 0 }

func (r *row) exists() bool { return r.hasBody() && !r.truncated }

// message returns the row's last record, as far as its body has it.
func (r *row) message(topic string, b *body) record.Message {
	m := b.message
	m.Topic, m.Partition, m.Offset, m.Timestamp = topic, r.partition, r.offset, r.timestamp
	return m
}

func (r *row) has(s side, key joinKey) bool {
	return slices.ContainsFunc(r.links, func(l link) bool { return l.side == s && l.key == key })
}

func (r *row) code(c *rowcodec.Coder) {
	rowcodec.CodeInt(c, &r.partition)
	rowcodec.CodeInt(c, &r.offset)
	c.Time(&r.timestamp)
	rowcodec.CodeList(c, &r.links, func(c *rowcodec.Coder, l *link) {
		rowcodec.CodeInt(c, &l.side)
		c.String((*string)(&l.key))
		c.String(&l.shown)
	})
	c.Bool(&r.truncated)
	rowcodec.CodeInt(c, &r.parts)
	if r.parts > 0 {
		c.String(&r.bodyHash)
	} else {
		c.Bytes(&r.body)
	}
}

const partSize = rowstore.MaxValueBytes / 2

func (r *row) setBody(b *body) {
	r.body = encode(b.code)
	if len(r.body) > partSize {
		r.parts, r.bodyHash = (len(r.body)+partSize-1)/partSize, hashOf(r.body)
	}
}

func (r *row) partKey(key string, part int) string {
	return partPrefix + key[len(rowPrefix):] + r.bodyHash + strconv.Itoa(part)
}

// A body is a row's content.
//
// A joined row has its key, both converted and as a message without a value. It has all its columns,
// so that a config can choose other fields later.
// A main row has its message, which a rewrite converts again and a dead letter copies. Its columns
// are only those that the message may have left out.
type body struct {
	key          record.Value
	columns      record.Value
	message      record.Message
	hasAllFields bool
	// These are those of a change event. They tell whether a truncate removes the row.
	table    string
	position debezium.Position
}

func (b *body) code(c *rowcodec.Coder) {
	c.Value(&b.key)
	c.Value(&b.columns)
	c.Bytes(&b.message.Key)
	c.Bytes(&b.message.Value)
	rowcodec.CodeList(c, &b.message.Headers, func(c *rowcodec.Coder, h *record.Header) {
		c.String(&h.Key)
		c.Value(&h.Value)
	})
	c.Bool(&b.hasAllFields)
	c.String(&b.table)
	c.String(&b.position.File)
	rowcodec.CodeInt(c, &b.position.Offset)
	rowcodec.CodeInt(c, &b.position.Sent)
	rowcodec.CodeInt(c, &b.position.Committed)
}

// A notice lists the join keys under which joined rows have changed.
type notice []joinKey

func (n *notice) code(c *rowcodec.Coder) {
	rowcodec.CodeList(c, (*[]joinKey)(n), func(c *rowcodec.Coder, key *joinKey) { c.String((*string)(key)) })
}

// Each joined partition has a journal of notices, numbered from 1, which its task alone writes.
func journalOf(p source.Partition) string { return p.Topic + "/" + strconv.Itoa(int(p.Index)) }

func noticeKey(journal string, number int64) string {
	return fmt.Sprintf("%s%s/%016x", noticePrefix, journal, number)
}

// A cursor has a notice's number for each journal. A journal that is not in it is at 0.
type cursor map[string]int64

// covers reports whether the cursor is at or past the other in every journal.
func (c cursor) covers(other cursor) bool {
	for journal, number := range other {
		if c[journal] < number {
			return false
		}
	}
	return true
}

// A checkpoint says how far the state is with one partition. It is stored as JSON.
type checkpoint struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	TopicID   string `json:"topic_id"`
	// Covered is the offset below which the state needs no record again.
	Covered int64 `json:"covered"`
	// Indexed is the fingerprint of the config that the rows' links were made for.
	Indexed string `json:"indexed"`
	// InUse says that a task has the partition, or had it and did not hand it over.
	InUse bool `json:"in_use"`

	// These are for a joined partition.

	// Loaded says that it has once been read to its end.
	Loaded bool `json:"loaded,omitempty"`
	// The state has the rows of the notices up to Published. Those up to Trimmed are deleted.
	Published int64 `json:"published,omitempty"`
	Trimmed   int64 `json:"trimmed,omitempty"`

	// These are for a main partition.

	// Written is the fingerprint of the config that all its documents follow.
	Written string `json:"written,omitempty"`
	// Rewritten is the last notice that the store reflects. It is nil until the partition's first record may be read.
	Rewritten cursor `json:"rewritten"`
}

func (cp *checkpoint) at() source.Partition {
	return source.Partition{Topic: cp.Topic, Index: cp.Partition}
}

func (cp *checkpoint) entry() rowstore.Entry {
	data, _ := json.Marshal(cp) // it has only text, numbers and flags
	return rowstore.Entry{Key: checkpointPrefix + journalOf(cp.at()), Value: data}
}

func encode(code func(*rowcodec.Coder)) []byte {
	var c rowcodec.Coder
	code(&c)
	return c.Written()
}

func decode(key string, data []byte, code func(*rowcodec.Coder)) error {
	c := rowcodec.NewReader(data)
	code(c)
	return rowstore.Damaged(key, c.Err())
}

// A keyValues is where the state is read: a [rowstore.Store], or a temporary copy.
type keyValues interface {
	Get(ctx context.Context, key string) ([]byte, error)
	Page(ctx context.Context, prefix, from string, limit int) ([]rowstore.Entry, error)
}
