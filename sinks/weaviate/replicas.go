package weaviate

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const timeBasedResolution = "TimeBasedResolution"

// replicaError matches the wrapping of a replica's refusal: a status, the quoted message and, in older
// releases, an empty cause.
var replicaError = regexp.MustCompile(`^[a-z ]* ("(?:[^"\\]|\\.)*")(?:: <nil>)?$`)

// unwrapReplica returns a refusal in the words that a single node would have used.
func unwrapReplica(message string) string {
	match := replicaError.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	inner, err := strconv.Unquote(match[1])
	if err != nil || inner == "" {
		return message
	}
	return inner
}

// replicasOf returns a collection's replication factor, or 0 if it does not exist.
func (s *sink) replicasOf(ctx context.Context, name string) (int, error) {
	c, err := s.schemas.Get(ctx, name)
	if err != nil {
		return 0, err
	}
	return c.replicas, nil
}

// isDeleteConflict reports whether a read failed because one replica has the object and another has deleted
// it. Without a deletion strategy, Weaviate never resolves that.
func isDeleteConflict(err error) bool {
	return err != nil && strings.Contains(err.Error(), "object has been deleted on another replica")
}

// readByMajority resolves a delete conflict by asking each replica. The last write reached a quorum, so the
// majority knows whether it was a delete.
func (s *sink) readByMajority(ctx context.Context, at shard, id string, newest *storedObject) (found bool, err error) {
	unresolved := fmt.Errorf("the replicas of %s disagree on whether %s was deleted; bring them all up, "+
		"or set the collection's replicationConfig.deletionStrategy to %s", at.collection, id, timeBasedResolution)
	replicas, err := s.replicasOf(ctx, at.collection)
	if err != nil {
		return false, err
	}
	var cluster struct{ Nodes []struct{ Name string } }
	err = s.client.call(ctx, http.MethodGet, s.client.endpoint(nil, "nodes"), nil, &cluster)
	// With more nodes than replicas, some would answer for a shard that is not theirs.
	if err != nil || len(cluster.Nodes) > replicas {
		return false, unresolved
	}
	holding, lacking := 0, 0
	for _, node := range cluster.Nodes {
		var stored storedObject
		query := at.query(url.Values{"include": {"vector"}, "node_name": {node.Name}})
		found, err := s.callShard(ctx, http.MethodGet, at, s.client.endpoint(query, "objects", at.collection, id), &stored)
		switch {
		case err != nil: // a node that is down has no vote
		case !found:
			lacking++
		default:
			holding++
			if stored.LastUpdateTimeUnix >= newest.LastUpdateTimeUnix {
				*newest = stored
			}
		}
	}
	quorum := replicas/2 + 1
	if holding < quorum && lacking < quorum {
		return false, unresolved
	}
	return holding >= quorum, nil
}
