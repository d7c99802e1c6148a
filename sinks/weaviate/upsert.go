package weaviate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/sinks/internal/batches"
)

// These patterns classify Weaviate's refusals. A message that matches none counts as a failure of the store,
// because retrying a bad record loses nothing and skipping a good one does.
var (
	// wrongVector is a vector of a length that the index does not take. That is always the record's fault.
	wrongVector = regexp.MustCompile(`^Validate vector index`)
	// misfit is a value that does not fit its property. That is the record's fault, unless the collection has
	// changed since it was read.
	misfit = regexp.MustCompile(`^(invalid [\w \[\]]+ property|invalid cref|property '|no such prop|reference property|beacon property|invalid cross-ref)`)
	// changedTarget means that the collection has been dropped or changed since it was read.
	changedTarget = regexp.MustCompile(`^(class '.*' not present in schema|could not find index for class|collection .* (does not have|is configured without))|multi-tenancy`)
	forbidden     = regexp.MustCompile(`^(rbac|adminlist|authorization|forbidden)\b.*(forbidden|insufficient permissions)`)
	// usageLimit is Weaviate's default wording. It sends a code only if the limit refuses the whole batch.
	usageLimit = regexp.MustCompile(`^\w+ count limit of \d+ reached`)
)

// A write is one call of Write.
type write struct {
	*sink
	batch  []*connector.Document
	failed map[int]error
}

// upsert sends the documents at these indexes. If mayRetry is set and the collection or a tenant is the cause
// of a refusal, it fixes that and sends them once more.
func (w *write) upsert(ctx context.Context, indexes []int, mayRetry bool) error {
	if len(indexes) == 0 {
		return nil
	}
	objects := make([]*object, len(indexes))
	for i, at := range indexes {
		objects[i] = w.batch[at].Prepared.(*object)
	}
	refused, err := w.batches.put(ctx, objects)
	switch {
	case errors.Is(err, errTooLarge):
		return w.isolate(ctx, indexes, fmt.Errorf("%w; make the record smaller, or raise the server's limit", err))
	case err != nil:
		return err
	}

	var misfits, suspects []int
	var suspicion error
	var absentTenants []shard
	for _, i := range slices.Sorted(maps.Keys(refused)) {
		message, at := unwrapReplica(refused[i]), indexes[i]
		refusal := fmt.Errorf("writing to %s: %s", objects[i].collection, message)
		switch {
		case wrongVector.MatchString(message) && len(objects[i].vectors) == 0 && strings.Contains(message, "with length 0."):
			return connector.Fatal.Mark(fmt.Errorf("%w; Weaviate %s refuses an object without a vector if the collection is replicated "+
				"or %s is not QUORUM, so upgrade it", refusal, w.client.version, consistencyKey))
		case wrongVector.MatchString(message):
			w.failed[at] = connector.BadRecord.Mark(fmt.Errorf("%w: %w", connector.ErrDimensions, refusal))
		case misfit.MatchString(message) && !mayRetry:
			w.failed[at] = connector.BadRecord.Mark(refusal)
		case misfit.MatchString(message), changedTarget.MatchString(message) && mayRetry:
			misfits = append(misfits, at)
		case unembeddable.MatchString(message):
			suspects = append(suspects, at)
			suspicion = refusal
		case tenantAbsent.MatchString(message) && mayRetry:
			absentTenants = append(absentTenants, shard{objects[i].collection, objects[i].tenant})
		case usageLimit.MatchString(message):
			return usageLimitError(refusal)
		case forbidden.MatchString(message):
			return deniedError(refusal)
		default:
			// A shard that refuses everything, such as a read-only one, reports that only for its first object. So no
			// object of this request counts as stored.
			return connector.Finished(refusal)
		}
	}
	if absentTenants != nil {
		if err := w.ensureTenants(ctx, absentTenants); err != nil {
			return err
		}
		return w.retry(ctx, indexes)
	}
	w.lengths.learn(objects, refused)
	if err := w.retry(ctx, misfits); err != nil {
		return err
	}
	if len(suspects) == 1 {
		doc := w.batch[suspects[0]]
		if err := w.client.checkVectorizer(ctx, shard{doc.Collection, doc.Tenant}); err != nil {
			return err
		}
	}
	return w.isolate(ctx, suspects, suspicion)
}

// isolate halves documents that failed together, until the ones at fault fail alone.
func (w *write) isolate(ctx context.Context, indexes []int, cause error) error {
	return batches.Isolate(indexes, cause, w.failed, func(half []int) error { return w.upsert(ctx, half, true) })
}

// retry prepares the documents for their collections as those are now, and sends them once more.
func (w *write) retry(ctx context.Context, indexes []int) error {
	if len(indexes) == 0 {
		return nil
	}
	fitting, err := w.prepareAgain(ctx, indexes)
	if err != nil {
		return err
	}
	return w.upsert(ctx, fitting, false)
}

func (w *write) prepareAgain(ctx context.Context, indexes []int) (fitting []int, err error) {
	refreshed := map[string]bool{}
	for _, at := range indexes {
		if name := w.batch[at].Collection; !refreshed[name] {
			if _, err := w.schemas.Refresh(ctx, name); err != nil {
				return nil, err
			}
			refreshed[name] = true
		}
		o, err := w.schemas.Prepare(ctx, w.batch[at])
		switch {
		case err == nil:
			w.batch[at].Prepared = o
			fitting = append(fitting, at)
			delete(w.failed, at)
		case connector.ClassOf(err, connector.Transient) == connector.BadRecord:
			w.failed[at] = err
		default:
			return nil, err
		}
	}
	return fitting, nil
}
