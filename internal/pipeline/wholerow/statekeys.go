package wholerow

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"vecsink/internal/pipeline/rowstore"
)

// The row state's keys. Each starts with the format's version and a kind, and goes on with the topic.
// Later releases must go on reading these keys and their values.
const (
	rowPrefix        = "1/row/"        // a key's last row
	movedPrefix      = "1/moved/"      // a row between the delete and the create that change its key
	arrivedPrefix    = "1/arrived/"    // an arrival: such a create has been read
	valuePrefix      = "1/value/"      // one part of a large value of either kind of row
	checkpointPrefix = "1/checkpoint/" // a partition's checkpoint
	truncatePrefix   = "1/truncate/"   // the last truncate event of a table in one partition
	sweptPrefix      = "1/swept/"      // a sweepResult: how far a partition has dealt with a table's last truncate
)

func rowKey(topic, key string) string { return rowPrefix + topic + "/" + keyPart(key) }

func valueKey(rowKey, column string, part int) string {
	return valuePrefix + rowKey[len("1/"):] + "\x00" + column + "\x00" + strconv.Itoa(part)
}

// splitValueKey is the reverse of valueKey.
func splitValueKey(key string) (rowKey, column string, part int) {
	rest := key[len(valuePrefix):]
	partAt := strings.LastIndexByte(rest, 0)
	columnAt := strings.LastIndexByte(rest[:partAt], 0)
	part, _ = strconv.Atoi(rest[partAt+1:])
	return "1/" + rest[:columnAt], rest[columnAt+1 : partAt], part
}

func checkpointKey(at topicPartition) string {
	return checkpointPrefix + at.topic + "/" + strconv.Itoa(int(at.index))
}

// tableKey is the key, of either kind that is about truncates, for a table in one partition.
func tableKey(prefix string, at topicPartition, table string) string {
	return prefix + at.topic + "/" + strconv.Itoa(int(at.index)) + "/" + keyPart(table)
}

// keyPart encodes any text as part of a key. Its length is bounded, and no result is a prefix of another.
func keyPart(text string) string {
	const maxLength = 200
	if len(text) > maxLength {
		text = fmt.Sprintf("#%x", sha256.Sum256([]byte(text)))
	}
	return strconv.Itoa(len(text)) + ":" + text
}

// A getter reads the row state. get returns nil for a key that is not there.
type getter interface {
	get(ctx context.Context, key string) ([]byte, error)
}

func jsonEntry(key string, value any) rowstore.Entry {
	data, _ := json.Marshal(value) // every value is only numbers and text
	return rowstore.Entry{Key: key, Value: data}
}

// getJSON leaves value as it is if the key is not there.
func getJSON(ctx context.Context, state getter, key string, value any) (found bool, err error) {
	data, err := state.get(ctx, key)
	if err != nil || data == nil {
		return false, err
	}
	return true, rowstore.Damaged(key, json.Unmarshal(data, value))
}
