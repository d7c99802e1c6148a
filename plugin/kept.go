package plugin

import (
	"sync"

	"vecsink/connector"
)

// kept holds prepared documents until their Write, so that each crosses once. Some are never
// written, as a later one replaced them. So the old ones are forgotten, and sent again if need be.
type kept struct {
	mu           sync.Mutex
	newer, older map[int64]*connector.Document
	newerBytes   int
}

// add takes the documents of a request of that size, under the numbers that the worker gave them.
func (k *kept) add(numbers []int64, docs []*connector.Document, bytes int) {
	const generationBytes = 32 << 20 // twice what a task has in flight by default
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.newer == nil || k.newerBytes > generationBytes {
		k.older, k.newer, k.newerBytes = k.newer, map[int64]*connector.Document{}, 0
	}
	k.newerBytes += bytes
	for i, number := range numbers {
		k.newer[number] = docs[i]
	}
}

// take returns the documents and forgets them, or returns nil if it lacks one.
func (k *kept) take(numbers []int64) []*connector.Document {
	k.mu.Lock()
	defer k.mu.Unlock()
	docs := make([]*connector.Document, len(numbers))
	for i, number := range numbers {
		from := k.newer
		docs[i] = from[number]
		if docs[i] == nil {
			from = k.older
			docs[i] = from[number]
		}
		delete(from, number)
		if docs[i] == nil {
			return nil
		}
	}
	return docs
}
