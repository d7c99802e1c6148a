// Package delivery runs one task of a connector. It polls the source, has package pipeline make documents,
// writes them in batches and commits the offsets. Order, retries and dead letters are implemented here,
// once for every source and sink.
//
// For each assignment of partitions a task runs these goroutines:
//
//	poll loop --+--> lane 1 ... lane n --+--> offset tracker --> source
//	            +--> dead letter writer -+
//
// The poll loop converts messages in log order, and gives each document to the lane that its ID hashes to.
// A lane has each object in at most one batch at a time. So batches overlap, but changes to one object do not.
// The offset tracker commits an offset once all records up to it are done, and pauses the poll loop while
// too many bytes are in flight. A poll whose records are all done no longer counts, even behind a slow record.
//
// Three things could still leave a store wrong, and each has a file:
//
//   - A write that timed out is applied after a newer one: latewrites.go.
//   - A key moves to another partition, and its older record arrives last: versions.go.
//   - The store crashes, and keeps an object but not its index entries: indexcheck.go.
package delivery
