package plugin

import (
	"sync"

	"vecsink/connector"
)

// keptDocuments holds prepared documents until their Write, so that each crosses the socket once.
// Some are never written, because a later one replaced them. So documents are kept in two generations,
// and the older is dropped when the newer is full. The worker sends a dropped one again if it needs it.
type keptDocuments struct {
	mu           sync.Mutex
	newer, older map[uint64]*connector.Document // by handle
	newerBytes   int
}

// add keeps the documents of a request of that size.
func (k *keptDocuments) add(firstHandle uint64, docs []*connector.Document, bytes int) {
	const generationBytes = 32 << 20 // twice what a task has in flight by default
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.newer == nil || k.newerBytes > generationBytes {
		k.older, k.newer, k.newerBytes = k.newer, map[uint64]*connector.Document{}, 0
	}
	k.newerBytes += bytes
	for i, doc := range docs {
		k.newer[firstHandle+uint64(i)] = doc
	}
}

// take returns the documents and forgets them, or returns nil if it lacks one.
func (k *keptDocuments) take(handles []uint64) []*connector.Document {
	k.mu.Lock()
	defer k.mu.Unlock()
	docs := make([]*connector.Document, len(handles))
	for i, handle := range handles {
		generation := k.newer
		docs[i] = generation[handle]
		if docs[i] == nil {
			generation = k.older
			docs[i] = generation[handle]
		}
		if docs[i] == nil {
			return nil
		}
		delete(generation, handle)
	}
	return docs
}
