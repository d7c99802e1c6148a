package kafka

import "vecsink/connector"

// Assigned returns the assignment's partitions, each with the offset that it starts at if the
// group has one. Only Consume's handle may call it.
func (s *Source) Assigned() []connector.Offset {
	offsets := make([]connector.Offset, 0, len(s.assigned))
	for p, start := range s.assigned {
		offset := connector.Offset{Topic: p.topic, Partition: p.index}
		if start.committed >= 0 {
			offset.Next = &start.committed
		}
		offsets = append(offsets, offset)
	}
	return offsets
}
