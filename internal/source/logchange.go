package source

import (
	"fmt"

	"vecsink/connector"
)

// A LogChangedError says that a partition no longer holds the records that were read from it, as when
// its topic was created again. The store may then hold changes that the topic does not.
type LogChangedError struct {
	Topic     string
	Partition int32
	// Cause says what happened to the partition.
	Cause string
}

func (e *LogChangedError) Error() string {
	return fmt.Sprintf("topic %s, partition %d: %s, so the store may hold changes that the topic no longer has. "+
		"To start over, stop the connector, reset its offsets and empty the collection. "+
		"To go on with the store as it is, set lost.records.policy=continue, or stop the connector and alter its offsets; vecsink verify then lists the differences",
		e.Topic, e.Partition, e.Cause)
}

// LogChanged returns a fatal [LogChangedError].
func LogChanged(topic string, partition int32, cause string) error {
	return connector.Fatal.Mark(&LogChangedError{Topic: topic, Partition: partition, Cause: cause})
}
