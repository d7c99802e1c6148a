package reconcile

import (
	"encoding/json"
	"time"

	"vecsink/record"
)

// This file is the format of candidates and their records on disk, which does not outlive the job.
// Text is saved as bytes, as JSON would alter any that is not UTF-8.

type savedCandidate struct {
	Collection, Tenant, ID                  []byte
	Newest                                  *version
	StoredIDs                               [][]byte
	HoldsSomeVersion, ExplainedByDeadLetter bool
}

func encodeCandidate(c *candidate) []byte {
	saved := savedCandidate{
		Collection: []byte(c.Collection), Tenant: []byte(c.Tenant), ID: []byte(c.ID), Newest: c.newest,
		HoldsSomeVersion: c.holdsSomeVersion, ExplainedByDeadLetter: c.ExplainedByDeadLetter,
	}
	for _, id := range c.storedIDs {
		saved.StoredIDs = append(saved.StoredIDs, []byte(id))
	}
	data, _ := json.Marshal(saved) // it holds only numbers and bytes
	return data
}

func decodeCandidate(data []byte) (candidate, error) {
	var saved savedCandidate
	err := json.Unmarshal(data, &saved)
	c := candidate{
		Address: Address{Shard{string(saved.Collection), string(saved.Tenant)}, string(saved.ID)}, newest: saved.Newest,
		holdsSomeVersion: saved.HoldsSomeVersion, ExplainedByDeadLetter: saved.ExplainedByDeadLetter,
	}
	for _, id := range saved.StoredIDs {
		c.storedIDs = append(c.storedIDs, string(id))
	}
	return c, err
}

type savedMessage struct {
	Topic      string
	Partition  int32
	Offset     int64
	Timestamp  *int64
	Key, Value []byte
	Headers    []savedHeader
}

type savedHeader struct{ Key, Value []byte }

func encodeMessage(m *record.Message) []byte {
	saved := savedMessage{Topic: m.Topic, Partition: m.Partition, Offset: m.Offset, Key: m.Key, Value: m.Value}
	if !m.Timestamp.IsZero() {
		saved.Timestamp = new(m.Timestamp.UnixMilli())
	}
	for _, h := range m.Headers {
		header := savedHeader{Key: []byte(h.Key)}
		if !h.Value.IsNull() {
			header.Value = append([]byte{}, h.Value.Bytes()...) // not nil, even if it is empty
		}
		saved.Headers = append(saved.Headers, header)
	}
	data, _ := json.Marshal(saved) // it holds only numbers and text
	return data
}

func decodeMessage(data []byte) (record.Message, error) {
	var saved savedMessage
	err := json.Unmarshal(data, &saved)
	m := record.Message{Topic: saved.Topic, Partition: saved.Partition, Offset: saved.Offset, Key: saved.Key, Value: saved.Value}
	if saved.Timestamp != nil {
		m.Timestamp = time.UnixMilli(*saved.Timestamp)
	}
	for _, header := range saved.Headers {
		h := record.Header{Key: string(header.Key)}
		if header.Value != nil {
			h.Value = record.Bytes(header.Value)
		}
		m.Headers = append(m.Headers, h)
	}
	return m, err
}
