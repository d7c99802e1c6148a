package connector

// A sink that takes another connector's configs has keys of its own for things that every
// connector can set here. Choices and Defaults connect the two, so that a sink never reads or
// sets a key that is not its own.

// Choices says which of the settings of every connector the user has set explicitly, to any value.
type Choices struct {
	IDStrategy     bool
	VectorStrategy bool
	// Collections is for the mapping of topics to collections, as a template or as a list.
	Collections bool
	// Deletes is for whether tombstones delete. [Host.Deletes] has the value.
	Deletes bool
}

// Defaults holds what a sink's own keys make the default of the settings of every connector.
// A zero field leaves the usual default, and the user's own setting always wins.
type Defaults struct {
	// KeyIDs makes object IDs from the records' keys.
	KeyIDs bool
	// Deletes makes a tombstone delete its object.
	Deletes bool
	// Collection is the collection to write to, and TopicCollections a list of topic:collection pairs that win over it.
	Collection       string
	TopicCollections []string
	// ExistingCollections turns [AutoCreate] off.
	ExistingCollections bool
	// BatchesInFlight is the number of batches that a task writes at the same time.
	BatchesInFlight int
	// SkipBadRecords makes a task go on after a bad record.
	SkipBadRecords bool
}
