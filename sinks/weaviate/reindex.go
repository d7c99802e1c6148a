package weaviate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/uuid"

	"vecsink/connector"
)

// Weaviate stores a batch's objects first and indexes them afterwards. If it crashes or the
// request is cut off in between, they stay out of the indexes. Writing them again does not
// help, since it passes over an object, or a vector, that has not changed.

func (s *sink) Interruptions() int64 { return s.client.interruptions.Load() }

// Flush makes a batch delete that changes nothing. Weaviate writes its logs out at the end
// of each batch, but before the batch's own vectors are in them.
func (s *sink) Flush(ctx context.Context, collection, tenant string) error {
	if !s.writesVectors(collection) {
		return nil
	}
	_, err := restBatches{s.client}.batchDelete(ctx, shard{collection, tenant}, []string{uuid.Nil.String()}, true)
	return err
}

// writesVectors reports whether the objects that this sink has stored in the collection may have vectors.
func (s *sink) writesVectors(name string) bool {
	c, known := s.schemas.Cached(name)
	if !known || c.hasVectorizer() {
		return true
	}
	for _, vector := range c.vectors {
		if s.lengths.isKnown(index{name, vector}) {
			return true
		}
	}
	return false
}

// Reindex writes each object's decoy, and then the object as it is. Before that it writes the
// object unchanged, which Weaviate passes over, so that none is deleted that would not be taken back.
func (s *sink) Reindex(ctx context.Context, objects []connector.Object) (map[int]error, error) {
	failed := map[int]error{}
	for _, step := range []func(connector.Object) *connector.Document{documentOf, decoyOf, documentOf} {
		if err := s.writeObjects(ctx, objects, step, failed); err != nil {
			s.client.interruptions.Add(1)
			return nil, fmt.Errorf("indexing objects again: %w", err)
		}
	}
	return failed, nil
}

// writeObjects writes a change for each object that is not in failed, and adds those that are refused.
func (s *sink) writeObjects(ctx context.Context, objects []connector.Object, change func(connector.Object) *connector.Document, failed map[int]error) error {
	var docs []*connector.Document
	var indexes []int
	for i, o := range objects {
		if failed[i] != nil {
			continue
		}
		doc := change(o)
		err := s.Prepare(ctx, doc)
		switch {
		case connector.IsRecordsFault(err):
			failed[i] = err
		case err != nil:
			return err
		default:
			docs, indexes = append(docs, doc), append(indexes, i)
		}
	}
	refused, err := s.writeBatch(ctx, docs)
	for i, refusal := range refused {
		failed[indexes[i]] = refusal
	}
	return err
}

func documentOf(o connector.Object) *connector.Document {
	doc := o.Removal() // which names the object
	doc.Delete, doc.Fields, doc.Vectors = false, o.Fields, o.Vectors
	return doc
}

// decoyOf returns a change after which Weaviate indexes the object from scratch. That is
// the same object with the last bit of one number changed, so it is never
// missing, and is as good as right if the last write does not follow. An object without
// a vector has to be deleted.
func decoyOf(o connector.Object) *connector.Document {
	decoy := documentOf(o)
	if len(o.Vectors) == 0 {
		decoy.Delete, decoy.Repair = true, true
		return decoy
	}
	decoy.Vectors = slices.Clone(o.Vectors)
	v := &decoy.Vectors[0]
	if v.Multi == nil {
		v.Dense = nudged(v.Dense)
	} else {
		v.Multi = slices.Clone(v.Multi)
		v.Multi[0] = nudged(v.Multi[0])
	}
	return decoy
}

func nudged(vector []float32) []float32 {
	vector = slices.Clone(vector)
	vector[0] = math.Float32frombits(math.Float32bits(vector[0]) ^ 1)
	return vector
}

// reindexRepairs mends the written documents that an earlier, interrupted write has left out
// of a vector index. Every record is a repair while a task replays after a takeover, so
// this costs one search for a page of them.
func (s *sink) reindexRepairs(ctx context.Context, batch []*connector.Document, failed map[int]error) error {
	var written []connector.Object
	for i, doc := range batch {
		if doc.Repair && !doc.Delete && failed[i] == nil {
			o := doc.Prepared.(*object)
			written = append(written, connector.Object{Collection: o.collection, Tenant: o.tenant, ID: o.id.String(), Vectors: o.vectors})
		}
	}
	if written == nil {
		return nil
	}
	interruptions := s.Interruptions()
	lost, err := s.readUnindexed(ctx, written)
	if err != nil && s.Interruptions() == interruptions && ctx.Err() == nil {
		// Searches may be forbidden or switched off, which must not hold up writes.
		s.host.Log.Debug("the indexes could not be checked", "error", err)
		return nil
	}
	if err != nil || len(lost) == 0 {
		return err
	}
	s.host.Log.Warn("an interrupted write has left objects out of Weaviate's indexes, so they are indexed again", "objects", len(lost))
	_, err = s.Reindex(ctx, lost) // which refuses nothing that has just been stored
	return err
}

// readUnindexed returns, as they are stored, the written objects that a vector index or the index of IDs lacks.
func (s *sink) readUnindexed(ctx context.Context, written []connector.Object) ([]connector.Object, error) {
	var docs []*connector.Document
	for at, indexes := range byShard(written) {
		p, err := s.client.newProbe(ctx, at)
		if err != nil {
			return nil, err
		}
		for page := range slices.Chunk(pick(written, indexes), probePage) {
			missed, err := p.unindexed(ctx, page)
			if err != nil {
				return nil, err
			}
			for id := range missed {
				docs = append(docs, (&connector.Object{Collection: at.collection, Tenant: at.tenant, ID: id}).Removal())
			}
		}
	}
	return connector.ReadExisting(ctx, s, docs)
}

// unindexed is the quick part of unfindable, for objects as they were sent.
func (p *probe) unindexed(ctx context.Context, objects []connector.Object) (misses, error) {
	missed := misses{}
	unseen := idsOf(objects)
	for _, name := range slices.Sorted(maps.Keys(p.vectors)) {
		ids := idsWithVector(objects, name)
		if p.vectors[name].isVectorized() {
			ids = idsOf(objects)
		}
		lost, err := p.notIndexed(ctx, name, ids)
		if err != nil {
			return nil, err
		}
		missed.add(describeVector(name), lost...)
		unseen = slices.DeleteFunc(unseen, func(id string) bool { return slices.Contains(ids, id) })
	}
	lost, err := p.notAmong(ctx, unseen, "")
	missed.add("the ID", lost...)
	if err != nil || len(missed) == 0 {
		return nil, err
	}
	return missed, p.checkIndexed(ctx)
}
