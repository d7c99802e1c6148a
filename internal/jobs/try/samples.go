package try

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/jobs"
	"vecsink/internal/source"
	"vecsink/record"
)

// How many records are tried by default, and at most.
const (
	DefaultSamples = 5
	MaxSamples     = 1000
)

// Samples says which records to try: those given, or else Count of the real topics' newest or oldest.
type Samples struct {
	Records []Sample `json:"records,omitempty"`
	Count   int      `json:"count,omitempty"`
	Oldest  bool     `json:"oldest,omitempty"`
}

// A Sample is a record as text.
type Sample struct {
	Topic   string            `json:"topic,omitempty"` // by default the config's first
	Key     *string           `json:"key"`
	Value   *string           `json:"value"` // nil for a tombstone
	Headers map[string]string `json:"headers,omitempty"`
}

func (s Samples) check() error {
	if s.Count < 0 || max(s.Count, len(s.Records)) > MaxSamples {
		return fmt.Errorf("from 1 to %d records can be tried at once", MaxSamples)
	}
	return nil
}

func (s Sample) message(offset int) record.Message {
	m := record.Message{Topic: s.Topic, Offset: int64(offset), Timestamp: time.Now().Truncate(time.Millisecond)}
	if s.Key != nil {
		m.Key = []byte(*s.Key)
	}
	if s.Value != nil {
		m.Value = []byte(*s.Value)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		m.Headers = append(m.Headers, record.Header{Key: name, Value: record.Bytes([]byte(s.Headers[name]))})
	}
	return m
}

var needsRegistry = regexp.MustCompile(`(Avro|Protobuf|JsonSchema)Converter$`)

// replaceBinaryConverters changes the config so that it can read samples that were typed as text, and returns a note for each change.
func (s Samples) replaceBinaryConverters(config map[string]string, converters map[connector.Part]string) (notes []string) {
	for _, part := range []connector.Part{connector.KeyPart, connector.ValuePart} {
		i := slices.IndexFunc(s.Records, func(r Sample) bool { return part.Of(new(r.message(0))) != nil })
		if i < 0 || !needsRegistry.MatchString(converters[part]) {
			continue
		}
		key, class := part.String()+".converter", "JsonConverter"
		if part == connector.KeyPart && !bytes.HasPrefix(s.Records[i].message(0).Key, []byte("{")) {
			class = "StringConverter"
		}
		maps.DeleteFunc(config, func(name, _ string) bool { return strings.HasPrefix(name, key+".") })
		config[key] = class
		notes = append(notes, fmt.Sprintf("the samples are text, so %s reads their %ss in place of %s; types that only a schema gives will differ",
			class, part, configparser.SimpleName(converters[part])))
	}
	return notes
}

func (s Samples) messages(ctx context.Context, session *jobs.Session) ([]record.Message, error) {
	if s.Records == nil {
		return s.fetch(ctx, session)
	}
	messages := make([]record.Message, len(s.Records))
	for i, sample := range s.Records {
		if sample.Topic == "" && len(session.Topics) == 0 {
			return nil, errors.New("the config has topics.regex, so name the samples' topic")
		}
		if sample.Topic == "" {
			sample.Topic = session.Topics[0]
		}
		messages[i] = sample.message(i)
	}
	return messages, nil
}

// fetch takes the wanted end of each partition, and picks among those records by timestamp. It leaves out joined topics.
func (s Samples) fetch(ctx context.Context, session *jobs.Session) (picked []record.Message, err error) {
	count := cmp.Or(s.Count, DefaultSamples)
	ranges, err := jobs.Ranges(ctx, session.Client)
	if err != nil {
		return nil, err
	}
	ranges = slices.DeleteFunc(ranges, func(r source.Range) bool { return session.Joins.IsJoined(r.Topic) })
	if len(ranges) == 0 {
		return nil, errors.New("none of the config's topics exists; produce to one, or give sample records")
	}
	for _, whole := range ranges {
		messages, err := s.readEnd(ctx, session.Client, whole, count)
		if err != nil {
			return nil, err
		}
		picked = s.trim(interleave(picked, messages), count)
	}
	return picked, nil
}

// trim keeps as many messages of the wanted end as count and a limit on their bytes allow.
func (s Samples) trim(messages []record.Message, count int) []record.Message {
	const maxBytes = 32 << 20
	size := 0
	for i := range messages {
		size += messages[i].Size()
	}
	for len(messages) > count || size > maxBytes && len(messages) > 1 {
		if s.Oldest {
			size -= messages[len(messages)-1].Size()
			messages = messages[:len(messages)-1]
		} else {
			size -= messages[0].Size()
			messages = messages[1:]
		}
	}
	return messages
}

// readEnd returns a partition's newest or oldest messages. It reads an ever larger part, as offsets may hold no record.
func (s Samples) readEnd(ctx context.Context, log source.Log, whole source.Range, count int) ([]record.Message, error) {
	for reach := int64(count); ; reach *= 4 {
		part := whole
		if s.Oldest {
			part.To = min(whole.To, whole.From+reach)
		} else {
			part.From = max(whole.From, whole.To-reach)
		}
		var messages []record.Message
		seen := 0
		_, err := jobs.Read(ctx, log, part, func(page []record.Message) error {
			seen += len(page)
			messages = s.trim(append(messages, page...), count)
			return nil
		})
		if err != nil || seen >= count || part == whole {
			return messages, err
		}
	}
}

// interleave merges by timestamp, and keeps each side's order.
func interleave(a, b []record.Message) (both []record.Message) {
	for len(a) > 0 && len(b) > 0 {
		if b[0].Timestamp.Before(a[0].Timestamp) {
			both, b = append(both, b[0]), b[1:]
		} else {
			both, a = append(both, a[0]), a[1:]
		}
	}
	return slices.Concat(both, a, b)
}
