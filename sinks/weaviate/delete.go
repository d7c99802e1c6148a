package weaviate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"golang.org/x/sync/errgroup"

	"vecsink/connector"
)

var (
	noCollection  = regexp.MustCompile(`could not find class \S+ in schema|failed to get class: \S+( with err=<nil>)?$|class: \S+ doesn't exist`)
	wrongTenancy  = regexp.MustCompile(`has multi-tenancy (enabled|disabled)`)
	errNoProgress = errors.New("objects matched, but none was deleted")
)

// delete removes the objects. An object, collection or tenant that does not exist counts as deleted.
//
// A batch delete looks the IDs up in an index, and reports success if it finds none. That lookup misses
// objects whose replicas do not answer, and objects that an interrupted write has left out of the index. Where
// either is possible, only the objects that the reply lists count as deleted, and the rest are deleted one by
// one.
func (s *sink) delete(ctx context.Context, from shard, docs []*connector.Document) error {
	ids := make([]string, len(docs))
	repair := false
	for i, doc := range docs {
		ids[i] = doc.ID.String()
		repair = repair || doc.Repair
	}
	replicas, err := s.replicasOf(ctx, from.collection)
	if err != nil {
		return err
	}
	if replicas == 0 || replicas == 1 && !repair {
		return s.deleteMatches(ctx, from, ids)
	}
	// A batch delete over REST cannot be used here. Weaviate records no time for it, so under time-based
	// resolution a replica that has missed it brings the object back.
	if r, ok := s.batches.(*route); ok && r.confirmed.Load() {
		ids, err = r.grpc.removeListed(ctx, from, ids)
		if err != nil {
			return err
		}
	}
	return s.deleteEach(ctx, from, ids)
}

// deleteEach deletes by one call for each ID. That needs no index, and honors the consistency level.
func (s *sink) deleteEach(ctx context.Context, from shard, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	if err := s.client.checkLoaded(ctx, &connector.Document{Collection: from.collection, Tenant: from.tenant}); err != nil {
		return err
	}
	query := from.query(url.Values{"consistency_level": {s.consistency}})
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(parallelCalls)
	for _, id := range ids {
		deletes.Go(func() error {
			_, err := s.callShard(ctx, http.MethodDelete, from, s.client.endpoint(query, "objects", from.collection, id), nil)
			return err
		})
	}
	err := deletes.Wait()
	switch {
	case err == nil:
		return nil
	case wrongTenancy.MatchString(err.Error()):
		return connector.Fatal.Mark(err)
	case connector.ClassOf(err, connector.Transient) == connector.Transient && connector.IsFinished(err):
		return errors.New(err.Error()) // drops the mark, because the other calls were cut off and may still be applied
	default:
		return err
	}
}

// deleteMatches repeats a batch delete until every object that it matches is gone.
func (s *sink) deleteMatches(ctx context.Context, from shard, ids []string) error {
	api, rest := s.batches, restBatches{s.client}
	activated := false
	for {
		result, err := api.remove(ctx, from.collection, from.tenant, ids)
		switch {
		case err == nil && result.failed > 0 && api == rest:
			return connector.Finished(fmt.Errorf("%d of %d failed: %s", result.failed, result.matched, result.cause))
		case err == nil && result.failed > 0: // gRPC's verbose reply, which would say why, itself fails for a read-only shard
			api = rest
		case err == nil && result.removed >= result.matched:
			return nil
		case err == nil && result.removed == 0:
			return errNoProgress
		case err == nil: // one call deletes at most the server's QUERY_MAXIMUM_RESULTS
		case noCollection.MatchString(err.Error()):
			return s.client.confirmAbsent(ctx, from.collection, err)
		case wrongTenancy.MatchString(err.Error()):
			return connector.Fatal.Mark(err)
		case tenantAbsent.MatchString(err.Error()) && !activated:
			activated = true
			if exists, err := s.client.activateTenant(ctx, from); err != nil || !exists {
				return err
			}
		default:
			return err
		}
	}
}

// confirmAbsent returns nil if the collection really does not exist, and otherwise cause. A node that is
// starting serves gRPC before it has loaded the schema, and reports every collection as missing.
func (c *client) confirmAbsent(ctx context.Context, name string, cause error) error {
	target, err := c.readCollection(ctx, name)
	if err == nil && target.exists {
		return cause
	}
	return err
}
