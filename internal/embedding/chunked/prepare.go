package chunked

import (
	"context"

	"vecsink/connector"
)

// PrepareAll has the sink prepare the documents in order, in one call if it prepares in batches.
// failed holds the bad records by index. Any other error ends the call.
func PrepareAll(ctx context.Context, sink *connector.Capabilities, docs []*connector.Document) (failed map[int]error, err error) {
	if len(docs) == 0 {
		return nil, nil
	}
	if sink.PrepareBatch != nil {
		return prepareBatch(ctx, sink, docs)
	}
	failed = map[int]error{}
	for i, doc := range docs {
		err := sink.Prepare(ctx, doc)
		if connector.IsRecordsFault(err) {
			failed[i] = err
		} else if err != nil {
			return nil, err
		}
	}
	return failed, nil
}

func prepareBatch(ctx context.Context, sink *connector.Capabilities, docs []*connector.Document) (map[int]error, error) {
	failed, err := sink.PrepareBatch(ctx, docs)
	if err != nil {
		return nil, err
	}
	for i, cause := range failed {
		// A sink need not mark these, as the contract says that they are bad records.
		failed[i] = connector.ClassOf(cause, connector.BadRecord).Mark(cause)
		if !connector.IsRecordsFault(failed[i]) {
			return nil, cause
		}
	}
	return failed, nil
}
