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

// Weaviate stores a batch's objects first and indexes them afterwards. If it crashes or the request is cut off
// in between, they stay out of the indexes. Writing them again does not help, because it skips an object or a
// vector that has not changed.

func (s *sink) Interruptions() int64 { return s.client.interruptions.Load() }

// Flush sends a batch delete that changes nothing. Weaviate writes its logs to disk at the end of each batch,
// but before that batch's own vectors are in them, so it takes a further batch.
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

// Reindex makes Weaviate index the objects again. It writes each one three times: unchanged, altered, and
// unchanged again. The first write only proves that Weaviate takes the object, so that none is deleted that
// could not be restored.
func (s *sink) Reindex(ctx context.Context, objects []connector.Object) (map[int]error, error) {
	failed := map[int]error{}
	for _, step := range []func(connector.Object) *connector.Document{documentOf, alterationOf, documentOf} {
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
			docs = append(docs, doc)
			indexes = append(indexes, i)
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

// alterationOf returns a change after which Weaviate indexes the object from scratch. It flips the lowest bit
// of one vector component, so the object is never missing, and is practically right if the last write does not
// follow. An object without a vector has to be deleted instead.
func alterationOf(o connector.Object) *connector.Document {
	altered := documentOf(o)
	if len(o.Vectors) == 0 {
		altered.Delete, altered.Repair = true, true
		return altered
	}
	altered.Vectors = slices.Clone(o.Vectors)
	v := &altered.Vectors[0]
	if v.Multi == nil {
		v.Dense = nudged(v.Dense)
	} else {
		v.Multi = slices.Clone(v.Multi)
		v.Multi[0] = nudged(v.Multi[0])
	}
	return altered
}

func nudged(vector []float32) []float32 {
	vector = slices.Clone(vector)
	vector[0] = math.Float32frombits(math.Float32bits(vector[0]) ^ 1)
	return vector
}

// reindexRepairs finds the written documents that an earlier, interrupted write has left out of a vector
// index, and indexes them again. Every record is a repair while a task replays after a takeover, so it checks
// a whole page with one search.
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

// unindexed is the cheap part of unfindable: it checks only the vector indexes and the index of IDs.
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
