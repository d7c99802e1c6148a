package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"vecsink/connector"
	"vecsink/internal/objectid"
	"vecsink/record"
)

// Map makes a record's key its ID. The task keeps order for each ID, so any other ID would let two records of
// one key overtake each other.
func (s *sink) Map(doc *connector.Document) error {
	if !objectid.AssignFromKey(doc.Record, doc, s.keepUUID) && doc.Record.Retracted {
		return errors.New("the record has no key to retract")
	}
	return nil
}

func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	if err := s.checkTarget(doc); err != nil {
		return err
	}
	m, err := s.message(doc)
	// Embedding reads before it writes, so there the index knows the topic.
	if err == nil && len(doc.Vectors) > 0 && s.host.Embeds {
		err = s.indexOf(doc.Collection).checkDimensions(doc.Vectors)
	}
	if err != nil {
		return connector.BadRecord.Mark(err)
	}
	doc.Prepared, doc.Append = m, true
	if doc.Delete || s.isReady(doc.Collection) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return s.ensure(ctx, doc.Collection)
}

func (s *sink) message(doc *connector.Document) (*record.Message, error) {
	m := &record.Message{Topic: doc.Collection}
	if doc.Record != nil {
		m.Timestamp = doc.Record.Timestamp
		m.Headers = forwardedHeaders(doc.Record.Headers)
	}
	m.Key = s.keyOf(doc)
	if m.Key == nil {
		m.Headers = append(m.Headers, header(objectid.Header, doc.ID.String()))
	}
	if doc.Delete {
		return m, nil
	}
	var err error
	m.Value, err = s.encode(doc)
	if len(doc.Vectors) > 0 {
		m.Headers = append(m.Headers, header(vectorsHeader, s.describeVectors(doc.Vectors)))
	}
	return m, err
}

// keyOf returns the key from which a reader derives the document's ID again, or nil for a record that had no
// key.
func (s *sink) keyOf(doc *connector.Document) []byte {
	key := doc.Key
	if doc.Record != nil {
		key = doc.Record.Key
	}
	switch {
	case doc.Chunk > 0 || key.IsNull() && doc.Record == nil:
		return []byte(objectid.Key(doc.ID))
	case key.IsNull():
		return nil
	default:
		return []byte(objectid.KeyText(key))
	}
}

func header(name, text string) record.Header {
	return record.Header{Key: name, Value: record.Bytes([]byte(text))}
}

// forwardedHeaders returns the headers as bytes. It leaves out those that an upstream connector's Kafka sink
// added to describe its own message.
func forwardedHeaders(headers []record.Header) []record.Header {
	passed := slices.DeleteFunc(slices.Clone(headers), func(h record.Header) bool { return h.Key == objectid.Header || h.Key == vectorsHeader })
	for i, h := range passed {
		if !h.Value.IsNull() && h.Value.Kind() != record.KindBytes {
			passed[i] = header(h.Key, h.Value.Literal())
		}
	}
	return passed
}
