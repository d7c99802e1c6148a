package state

import (
	"encoding/json"
	"strconv"
	"strings"

	"vecsink/record"
)

// A WorkItem is what a worker is assigned and reports a status for: a connector itself, or one of its tasks.
type WorkItem struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
}

// NoTask is the Task of a connector itself.
const NoTask = -1

func (u WorkItem) String() string {
	if u.Task == NoTask {
		return u.Connector
	}
	return u.Connector + "-" + strconv.Itoa(u.Task)
}

// parseTask reads "<connector>-<task>". A connector's name may hold dashes too.
func parseTask(text string) (WorkItem, bool) {
	dash := strings.LastIndexByte(text, '-')
	task, err := strconv.Atoi(text[dash+1:])
	return WorkItem{Connector: text[:max(dash, 0)], Task: task}, dash > 0 && err == nil
}

// newRecord returns a tombstone for a nil value.
func newRecord(key string, value any) record.Message {
	m := record.Message{Key: []byte(key)}
	if value != nil {
		m.Value, _ = json.Marshal(value) // only ever strings, numbers and maps of them
	}
	return m
}
