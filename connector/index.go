package connector

import (
	"context"
	"errors"
)

// An Indexer is for a store that can keep an object but lose its index entries, when it crashes or
// a write is cut off. The object can then be read by its ID, but no search finds it. The task and
// verify use these methods to find such objects and to repair them.
//
// The sink must keep objects under [Document.ID], and its Write must make sure that a document
// with [Document.Repair] is in the vector indexes.
type Indexer interface {
	Reader
	// Interruptions counts the calls so far that found the store gone, and the writes that failed.
	Interruptions() int64
	// Flush makes the index entries of the Writes that have returned survive a crash of the store's process.
	Flush(ctx context.Context, collection, tenant string) error
	// Unfindable takes objects as they were read, and says which search misses each, by index.
	// For an object that itself leads searches astray it says [DeadEnd].
	// It returns [ErrIndexing] if it is too early to tell.
	Unfindable(ctx context.Context, objects []Object) (missedBy map[int]string, err error)
	// Reindex stores objects as they were read, in a way that makes their index entries again.
	// Nothing else may write them meanwhile. Its results are those of a Write. After an error,
	// an object without a vector may be missing until the call is repeated.
	Reindex(ctx context.Context, objects []Object) (failed map[int]error, err error)
}

// DeadEnd is what [Indexer.Unfindable] says of an object that is in a graph index, but has no links that lead
// to the rest of the graph. Searches that reach it end there, and so miss other objects. Objects that are
// written near it become dead ends too, so it must be indexed again before they are.
const DeadEnd = "a search by a vector that is not near its own"

// ErrIndexing says that a store which indexes in the background has not caught up.
var ErrIndexing = errors.New("the store is still indexing")

// ReadExisting is [Reader.Read] without the objects that the store lacks.
func ReadExisting(ctx context.Context, reader Reader, docs []*Document) ([]Object, error) {
	found, err := reader.Read(ctx, docs)
	if err != nil {
		return nil, err
	}
	objects := make([]Object, 0, len(found))
	for _, o := range found {
		if o != nil {
			objects = append(objects, *o)
		}
	}
	return objects, nil
}
