package weaviate

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"vecsink/connector"
)

const (
	// guessTimeout bounds the first call to a guessed address, which a firewall may leave unanswered.
	guessTimeout = 2 * time.Second
	// checkPause is how long batches go over REST before an address that could not be checked is tried again.
	checkPause = time.Minute
)

var (
	errOtherServer = errors.New(urlKey + " and " + grpcURLKey + " seem to lead to different servers")
	// mayNotRead matches the refusal of a user who has logged in, and lacks the right to read objects.
	mayNotRead = regexp.MustCompile(`(?i)forbidden|insufficient permissions`)
)

// A route sends batches over gRPC once it knows that the gRPC address leads to the same server as the REST
// address, and over REST until then. Weaviate gives no server ID over gRPC. So the route writes a batch's
// first object over REST, and asks both addresses when that object was last written.
type route struct {
	client *client
	rest   restBatches
	grpc   *grpcBatches

	confirmed atomic.Bool
	checking  *semaphore.Weighted // held during a check; guards the rest
	nextCheck time.Time
	previewed map[string]bool // the collections that a dry run has asked about
}

// newBatchAPI returns the transport that the settings ask for.
func newBatchAPI(c *client) (batchAPI, error) {
	if c.grpcAddress == "" {
		return restBatches{c}, nil
	}
	overGRPC, err := dialGRPC(c)
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	r := &route{client: c, rest: restBatches{c}, grpc: overGRPC, checking: semaphore.NewWeighted(1), previewed: map[string]bool{}}
	r.confirmed.Store(c.grpcPaired)
	return r, nil
}

func (r *route) close() error { return r.grpc.close() }

func (r *route) current() batchAPI {
	if r.confirmed.Load() {
		return r.grpc
	}
	return r.rest
}

func (r *route) put(ctx context.Context, objects []*object) (map[int]string, error) {
	if !r.confirmed.Load() {
		if err := r.check(ctx, objects[0]); err != nil {
			return nil, err
		}
	}
	return r.current().put(ctx, objects)
}

func (r *route) remove(ctx context.Context, collection, tenant string, ids []string) (removal, error) {
	return r.current().remove(ctx, collection, tenant, ids)
}

// check tries to confirm the gRPC address by writing o. A mismatch is a transient error, because a node that
// is starting or lagging looks like another server for a while.
func (r *route) check(ctx context.Context, o *object) error {
	if err := r.checking.Acquire(ctx, 1); err != nil {
		return connector.Finished(err)
	}
	defer r.checking.Release(1)
	if r.confirmed.Load() || time.Now().Before(r.nextCheck) {
		return nil
	}
	at := shard{o.collection, o.tenant}
	if err := r.checkCollection(ctx, at); err != nil {
		return r.unusable(ctx, err)
	}
	refused, err := r.rest.put(ctx, []*object{o})
	if err != nil || len(refused) > 0 { // the batch goes over REST, and meets the same refusal
		return err
	}
	if err := r.checkObject(ctx, at, o.id); err != nil {
		return r.unusable(ctx, err)
	}
	return nil
}

// unusable returns the cause of a failed check, or nil if batches are to go over REST for now.
func (r *route) unusable(ctx context.Context, cause error) error {
	if ctx.Err() != nil || !r.client.grpcGuessed && !mayNotRead.MatchString(cause.Error()) {
		return connector.Finished(cause) // only reads can be under way
	}
	if r.nextCheck.IsZero() {
		r.client.host.Log.Warn("sending batches over REST, which is slower, until the gRPC address proves to be the same server's; see "+grpcURLKey,
			"address", r.client.grpcAddress, "cause", cause)
	}
	r.nextCheck = time.Now().Add(checkPause)
	return nil
}

// checkCollection writes nothing. It fails if the gRPC address does not answer, or lacks a collection that the REST address has.
func (r *route) checkCollection(ctx context.Context, at shard) error {
	if r.client.grpcGuessed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, guessTimeout)
		defer cancel()
	}
	_, err := r.grpc.lastWritten(ctx, at, uuid.Max)
	switch {
	case err != nil && noCollection.MatchString(err.Error()):
		return r.client.confirmAbsent(ctx, at.collection, fmt.Errorf("%w: %s has no collection %s", errOtherServer, r.client.grpcAddress, at.collection))
	case is[queryError](err) && !mayNotRead.MatchString(err.Error()): // such as a tenant that the write has yet to create
		return nil
	default:
		return err
	}
}

// checkObject confirms the gRPC address if it has the object as the REST address does.
func (r *route) checkObject(ctx context.Context, at shard, id uuid.UUID) error {
	var stored struct{ LastUpdateTimeUnix int64 }
	query := at.query(url.Values{"consistency_level": {r.client.consistency}})
	if err := r.client.call(ctx, http.MethodGet, r.client.endpoint(query, "objects", at.collection, id.String()), nil, &stored); err != nil {
		return fmt.Errorf("reading back the object %s: %w", id, err)
	}
	written, err := r.grpc.lastWritten(ctx, at, id)
	switch {
	case is[queryError](err):
		return fmt.Errorf("%w: %w", errOtherServer, err)
	case err != nil:
		return err
	case written == 0 || written != stored.LastUpdateTimeUnix:
		return fmt.Errorf("%w: %s lacks the object %s that was just written to %s", errOtherServer, r.client.grpcAddress, id, at.collection)
	}
	r.confirmed.Store(true)
	return nil
}

// preview returns what would keep a write to the collection from succeeding, as far as reads can tell.
func (r *route) preview(ctx context.Context, at shard) error {
	if r.client.grpcGuessed {
		return nil
	}
	if err := r.checking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.checking.Release(1)
	if r.previewed[at.collection] {
		return nil
	}
	if err := r.checkCollection(ctx, at); err != nil && !mayNotRead.MatchString(err.Error()) {
		return fmt.Errorf("connecting to %s: %w", grpcURLKey, err)
	}
	r.previewed[at.collection] = true
	return nil
}

// A queryError is Weaviate's own answer to a query that it could not run.
type queryError struct{ error }

// lastWritten returns the object's update time in Unix milliseconds, or 0 if there is no such object. It uses
// a cursor that starts just before the ID, because a filter needs an index that a crash may have damaged.
func (g *grpcBatches) lastWritten(ctx context.Context, at shard, id uuid.UUID) (int64, error) {
	ctx, err := g.authorize(ctx)
	if err != nil {
		return 0, err
	}
	request := &pb.SearchRequest{
		Collection: at.collection, Tenant: at.tenant, Limit: 1, Uses_123Api: true, Uses_125Api: true, Uses_127Api: true, //nolint:staticcheck // older servers need the older flags
		Properties: &pb.PropertiesRequest{}, Metadata: &pb.MetadataRequest{Uuid: true, LastUpdateTimeUnix: true},
	}
	if id != uuid.Nil {
		var before uuid.UUID
		n := new(big.Int).SetBytes(id[:])
		n.Sub(n, big.NewInt(1)).FillBytes(before[:])
		request.After = before.String()
	}
	reply, err := pb.NewWeaviateClient(g.calls).Search(ctx, request)
	if err != nil {
		classified := g.classify(err)
		if status.Code(err) == codes.Unknown && connector.ClassOf(classified, connector.Transient) == connector.Transient {
			return 0, queryError{classified}
		}
		return 0, classified
	}
	for _, result := range reply.GetResults() {
		if result.GetMetadata().GetId() == id.String() {
			return result.GetMetadata().GetLastUpdateTimeUnix(), nil
		}
	}
	return 0, nil
}
