package fluvio

import (
	"errors"
	"fmt"
	"slices"

	"vecsink/connector"
	"vecsink/internal/fluvio/wire"
)

// The limits on the bytes in one answer of a stream.
const (
	defaultFetchBytes = 1 << 20
	maxFetchBytes     = wire.MaxFrame - 1<<16 // with room for the rest of the answer
)

// streamRequest returns the body of a StreamFetch. A stream without a consumer ID cannot commit.
func streamRequest(p partition, offset int64, maxBytes int32, consumerID string) []any {
	const readCommitted, smartModules = int8(1), 0
	request := []any{p.topic, p.index, offset, maxBytes, readCommitted, smartModules}
	if consumerID == "" {
		return append(request, false)
	}
	return append(request, true, consumerID)
}

// A streamAnswer is one of the answers that a StreamFetch gets.
type streamAnswer struct {
	streamID int32
	// batches is empty if the first batch was larger than the request allowed.
	batches []batch
	// cutBytes is the size of the batch at which the SPU cut the answer off, or 0 if that is unknown.
	cutBytes int
}

// readStreamAnswer leaves out the batches that end before the offset.
func readStreamAnswer(r *wire.Reader, from int64) (streamAnswer, error) {
	r.Take(int(r.Int16())) // topic
	streamID := r.Int32()
	r.Int32() // partition
	r.Code()
	r.Take(3 * 8) // the high watermark, the next filter offset and the log's start
	if r.Bool() {
		r.Take(16 * int(r.Int32())) // aborted transactions
	}
	batches, cutBytes, err := splitBatches(r.Bytes())
	batches = slices.DeleteFunc(batches, func(b batch) bool { return b.next <= from })
	return streamAnswer{streamID, batches, cutBytes}, errors.Join(r.Err, err)
}

// largerLimit returns the limit with which to ask again after an answer that held no whole batch.
func (a streamAnswer) largerLimit(maxBytes int32, offset int64) (int32, error) {
	if maxBytes == maxFetchBytes {
		return maxBytes, connector.Fatal.Mark(fmt.Errorf("the batch at offset %d is past the limit of %d MiB. "+
			"To pass it, stop the connector and alter its offsets", offset, wire.MaxFrame>>20))
	}
	return int32(min(max(a.cutBytes, 2*int(maxBytes)), maxFetchBytes)), nil
}
