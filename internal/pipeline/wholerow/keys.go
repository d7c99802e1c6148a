package wholerow

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"

	"vecsink/connector"
	"vecsink/internal/pipeline/rowstore"
)

// The row state's keys. Each starts with the format's version and a kind, and goes on with the topic.
// Later releases must go on reading them, and the values that they lead to.
const (
	rowPrefix        = "1/row/"        // a key's last row
	movedPrefix      = "1/moved/"      // a row between the delete and the create that change its key
	arrivedPrefix    = "1/arrived/"    // says that such a create has come
	valuePrefix      = "1/value/"      // a part of a large value of either kind of row
	checkpointPrefix = "1/checkpoint/" // how far a partition's records have been applied
	truncatePrefix   = "1/truncate/"   // a truncate event
	sweptPrefix      = "1/swept/"      // says that a partition's rows from before one are deleted
)

func rowKey(topic, key string) string { return rowPrefix + topic + "/" + short(key) }

func valueKey(rowKey, column string, part int) string {
	return valuePrefix + rowKey[len("1/"):] + "\x00" + column + "\x00" + strconv.Itoa(part)
}

func checkpointKey(at place) string {
	return checkpointPrefix + at.topic + "/" + strconv.Itoa(int(at.index))
}

// moveID is the same for the delete and the create that change one key. They share their source.
func moveID(c *change) string {
	from, to := c.otherKey, c.key
	if c.deletes {
		from, to = to, from
	}
	source := sha256.Sum256([]byte(c.event.Source.Text()))
	return fmt.Sprintf("%s/%s\x00%s\x00%.8x", c.message().Topic, short(from), short(to), source)
}

// short bounds a key's length, and keeps one from ending like the start of another.
func short(key string) string {
	const longest = 200
	if len(key) > longest {
		key = fmt.Sprintf("#%x", sha256.Sum256([]byte(key)))
	}
	return strconv.Itoa(len(key)) + ":" + key
}

// ordered returns text that sorts as the numbers do.
func ordered(numbers ...int64) string {
	var data []byte
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, uint64(n)^1<<63)
	}
	return string(data)
}

// A getter reads the row state. It returns nil for a key that is not there.
type getter func(ctx context.Context, key string) ([]byte, error)

func jsonEntry(key string, value any) rowstore.Entry {
	data, _ := json.Marshal(value) // only numbers and text
	return rowstore.Entry{Key: key, Value: data}
}

// getJSON leaves value as it is if the key is not there.
func getJSON(ctx context.Context, get getter, key string, value any) (found bool, err error) {
	data, err := get(ctx, key)
	if err != nil || data == nil {
		return false, err
	}
	return true, damaged(key, json.Unmarshal(data, value))
}

func damaged(key string, err error) error {
	if err == nil {
		return nil
	}
	return connector.Fatal.Mark(fmt.Errorf("the entry %q of the row state is damaged; delete its topic and restart the task, "+
		"which rebuilds what it can from the connector's topics: %w", key, err))
}

// scanAll visits the entries with a prefix, a page at a time, so that visit may use the store.
func scanAll(ctx context.Context, store *rowstore.Store, prefix string, visit func([]rowstore.Entry) error) error {
	const pageSize = 1000
	for from := prefix; ; {
		var page []rowstore.Entry
		err := store.Scan(ctx, prefix, from, func(e rowstore.Entry) bool {
			page = append(page, e)
			return len(page) < pageSize
		})
		if err != nil || page == nil {
			return err
		}
		from = page[len(page)-1].Key + "\x00"
		if err := visit(page); err != nil {
			return err
		}
	}
}
