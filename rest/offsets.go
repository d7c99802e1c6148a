package rest

import (
	"math"
	"net/http"
	"strconv"

	"vecsink/internal/source"
	"vecsink/record"
)

func (a *api) getOffsets(r *http.Request) (reply, error) {
	offsets, err := a.offsets.Get(r.Context(), param(r, "name"))
	if err != nil {
		return reply{}, err
	}
	entries := []map[string]any{}
	for _, o := range offsets {
		entries = append(entries, map[string]any{
			"partition": map[string]any{"kafka_topic": o.Topic, "kafka_partition": o.Partition},
			"offset":    map[string]any{"kafka_offset": o.Next},
		})
	}
	return ok(map[string]any{"offsets": entries})
}

func (a *api) alterOffsets(r *http.Request) (reply, error) {
	body, err := readObject(r)
	if err != nil {
		return reply{}, err
	}
	entries, _ := body.Get("offsets")
	var offsets []source.Offset
	for i, entry := range entries.Items() {
		offset, valid := readOffset(entry)
		if !valid {
			return reply{}, failf(http.StatusBadRequest, `offsets[%d] is not of the form `+
				`{"partition": {"kafka_topic": "t", "kafka_partition": 0}, "offset": {"kafka_offset": 0}}, or the same with a null offset`, i)
		}
		offsets = append(offsets, offset)
	}
	if offsets == nil {
		return reply{}, failf(http.StatusBadRequest, `"offsets" must list at least one partition`)
	}
	if err := a.offsets.Alter(r.Context(), param(r, "name"), offsets); err != nil {
		return reply{}, err
	}
	return ok(map[string]string{"message": "The offsets for this connector have been altered successfully"})
}

// readOffset reads one entry of the request. Numbers may be given as text.
func readOffset(entry record.Value) (source.Offset, bool) {
	number := func(path string, limit int64) (int64, bool) {
		v, _ := entry.Lookup(path)
		n, err := strconv.ParseInt(v.Text(), 10, 64)
		return n, err == nil && n >= 0 && n <= limit
	}
	topic, _ := entry.Lookup("partition.kafka_topic")
	partition, valid := number("partition.kafka_partition", math.MaxInt32)
	offset := source.Offset{Topic: topic.Str(), Partition: int32(partition)}
	if position, _ := entry.Get("offset"); !position.IsNull() {
		next, isNumber := number("offset.kafka_offset", math.MaxInt64)
		offset.Next, valid = &next, valid && isNumber
	}
	return offset, valid && offset.Topic != ""
}

func (a *api) resetOffsets(r *http.Request) (reply, error) {
	if err := a.offsets.Reset(r.Context(), param(r, "name")); err != nil {
		return reply{}, err
	}
	return ok(map[string]string{"message": "The offsets for this connector have been reset successfully"})
}
