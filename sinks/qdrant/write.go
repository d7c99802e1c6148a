package qdrant

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	pb "github.com/qdrant/go-client/qdrant"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	"vecsink/connector"
	"vecsink/sinks/internal/batches"
)

// maxRequestBytes is well under the 32 MiB of a segment of Qdrant's write-ahead log.
const maxRequestBytes = 8 << 20

// A write is one call of Write.
type write struct {
	*sink
	batch  []*connector.Document
	points []*pb.PointStruct
	failed map[int]error
	stored []bool
}

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	if s.host.DryRun {
		return nil, connector.Fatal.Mark(errors.New("a dry run writes nothing"))
	}
	w := write{sink: s, batch: batch, points: make([]*pb.PointStruct, len(batch)), failed: map[int]error{}, stored: make([]bool, len(batch))}
	err := w.sendAll(ctx)
	if err == nil {
		return w.failed, nil
	}
	if !hasCode(err, codes.ResourceExhausted) || !slices.Contains(w.stored, true) {
		return nil, err
	}
	// Only the points that were not stored are retried. Retrying the whole batch would spend the rate limit on the
	// same points forever.
	for i, stored := range w.stored {
		if !stored && w.failed[i] == nil {
			w.failed[i] = err
		}
	}
	return w.failed, nil
}

func (w *write) sendAll(ctx context.Context) error {
	upserts, deletes := map[string][]int{}, map[string][]int{}
	for i, doc := range w.batch {
		w.points[i] = doc.Prepared.(*pb.PointStruct)
		if doc.Delete {
			deletes[doc.Collection] = append(deletes[doc.Collection], i)
		} else {
			upserts[doc.Collection] = append(upserts[doc.Collection], i)
		}
	}
	for name, indexes := range upserts {
		if err := w.upsert(ctx, name, indexes, true); err != nil {
			return fmt.Errorf("writing to %s: %w", name, err)
		}
	}
	for name, indexes := range deletes {
		if err := w.delete(ctx, name, indexes); err != nil {
			return fmt.Errorf("deleting from %s: %w", name, err)
		}
	}
	return nil
}

// sendParts calls send with the indexes. It halves them while they are too many for the rate limit, or while
// one of them is a bad record.
func (w *write) sendParts(indexes []int, send func(indexes []int) error) error {
	return batches.Send(indexes, w.failed, func(indexes []int) error {
		err := send(indexes)
		if isOverRateLimit(err) && len(indexes) > 1 {
			half := len(indexes) / 2
			if err := w.sendParts(indexes[:half], send); err != nil {
				return err
			}
			return w.sendParts(indexes[half:], send)
		}
		if err == nil {
			for _, at := range indexes {
				w.stored[at] = true
			}
		}
		return err
	})
}

// upsert sends the points at these indexes. If mayRefit and the collection has changed since they
// were prepared, their vectors are encoded again.
func (w *write) upsert(ctx context.Context, name string, indexes []int, mayRefit bool) error {
	c, err := w.schemas.Get(ctx, name)
	if err != nil {
		return connector.Finished(err)
	}
	send := func(indexes []int) error {
		request := &pb.UpsertPoints{
			CollectionName: c.name, Wait: new(true), Ordering: w.ordering, Timeout: c.timeout(ctx), Points: make([]*pb.PointStruct, len(indexes)),
		}
		for i, at := range indexes {
			request.Points[i] = w.points[at]
		}
		reply, err := w.pointsAPI().Upsert(ctx, request)
		if mayRefit && hasCode(err, codes.InvalidArgument) && changedTarget.MatchString(err.Error()) {
			return w.refit(ctx, c.name, indexes)
		}
		return w.checkApplied(ctx, c, reply, err)
	}
	for run := range batches.Split(indexes, maxRequestBytes, func(at int) int { return proto.Size(w.points[at]) }) {
		for part := range slices.Chunk(run, within(math.MaxInt, c.limits.GetUpsertMaxBatchsize())) {
			if err := w.sendParts(part, send); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *write) refit(ctx context.Context, name string, indexes []int) error {
	if _, err := w.schemas.Refresh(ctx, name); err != nil {
		return connector.Finished(err)
	}
	var fitting []int
	for _, at := range indexes {
		vectors, err := w.schemas.Prepare(ctx, w.batch[at])
		if connector.ClassOf(err, connector.Transient) == connector.BadRecord {
			w.failed[at] = err
			continue
		} else if err != nil {
			return err
		}
		w.points[at] = &pb.PointStruct{Id: w.points[at].GetId(), Payload: w.points[at].GetPayload(), Vectors: vectors}
		fitting = append(fitting, at)
	}
	return w.upsert(ctx, name, fitting, false)
}

func (w *write) delete(ctx context.Context, name string, indexes []int) error {
	c, err := w.schemas.Get(ctx, name)
	if err != nil || !c.exists {
		return connector.Finished(err)
	}
	return w.sendParts(indexes, func(indexes []int) error {
		ids := make([]*pb.PointId, len(indexes))
		for i, at := range indexes {
			ids[i] = w.points[at].GetId()
		}
		reply, err := w.pointsAPI().Delete(ctx, &pb.DeletePoints{
			CollectionName: name, Wait: new(true), Ordering: w.ordering, Timeout: c.timeout(ctx), Points: pb.NewPointsSelectorIDs(ids),
		})
		return w.checkApplied(ctx, c, reply, err)
	})
}

// checkApplied returns nil only if the change is visible to searches. Qdrant also answers without an error
// when it has only queued the change.
func (w *write) checkApplied(ctx context.Context, c *collection, reply *pb.PointsOperationResponse, err error) error {
	// The collection may be gone, or have new limits that the next attempt must keep to.
	if hasCode(err, codes.NotFound) || hasCode(err, codes.InvalidArgument) && connector.IsFinished(err) {
		if _, err := w.schemas.Refresh(ctx, c.name); err != nil {
			return connector.Finished(err)
		}
	}
	switch status := reply.GetResult().GetStatus(); {
	case err != nil || status == pb.UpdateStatus_Completed:
		return err
	case status == pb.UpdateStatus_WaitTimeout:
		return fmt.Errorf("Qdrant at %s has not applied the change in time: %w", w.address, context.DeadlineExceeded)
	default:
		return fmt.Errorf("Qdrant at %s has not applied the change; its status is %s", w.address, status)
	}
}
