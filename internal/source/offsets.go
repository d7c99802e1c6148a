// Package source is the contract between the worker and the logs that connectors read.
package source

// An Offset is a connector's place in one partition.
type Offset struct {
	Topic     string
	Partition int32
	Next      *int64 // nil for none
}

// A Span is the offsets of one partition that are not committed yet.
type Span struct {
	Topic     string
	Partition int32
	Next, End int64
}

// Lag counts offsets as Kafka's own tools do, so gaps and transaction markers are among them.
func (s Span) Lag() int64 { return s.End - s.Next }
