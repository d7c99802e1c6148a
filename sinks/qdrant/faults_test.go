package qdrant_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "github.com/qdrant/go-client/qdrant"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/sinks/internal/sessiontest"
	"vecsink/test/qdranttest"
	"vecsink/test/testenv"
)

// A change is an upsert or a delete.
type change interface {
	GetWait() bool
	GetTimeout() uint64
	GetOrdering() *pb.WriteOrdering
}

func (p *pipe) onChange(answer func(ctx context.Context, request change) (any, error)) {
	p.server.Fake.Play(func(ctx context.Context, request any) (any, error) {
		if c, ok := request.(change); ok {
			return answer(ctx, c)
		}
		return nil, nil
	})
}

func TestChangesWaitUntilTheDeadline(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	seen := make(chan change, 2)
	p.onChange(func(_ context.Context, request change) (any, error) {
		seen <- request
		return nil, nil
	})
	p.Store(kv("a", `{}`), kv("b", ""))
	require.Len(t, seen, 2)
	for range 2 {
		request := <-seen
		require.True(t, request.GetWait())
		require.Equal(t, pb.WriteOrderingType_Medium, request.GetOrdering().GetType())
		require.Positive(t, request.GetTimeout())
		require.LessOrEqual(t, time.Duration(request.GetTimeout())*time.Second, sessiontest.Timeout)
	}
}

func TestOnlyAnAppliedChangeCounts(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	p.Store(kv("a", `{}`))
	for _, state := range []pb.UpdateStatus{pb.UpdateStatus_Acknowledged, pb.UpdateStatus_WaitTimeout, pb.UpdateStatus_ClockRejected} {
		p.onChange(func(context.Context, change) (any, error) {
			return &pb.PointsOperationResponse{Result: &pb.UpdateResult{Status: state}}, nil
		})
		for _, value := range []string{`{}`, ""} {
			err := p.Fail(connector.Transient, kv("a", value))
			require.False(t, connector.IsFinished(err), "it may yet be applied")
			if state == pb.UpdateStatus_WaitTimeout {
				require.ErrorIs(t, err, context.DeadlineExceeded)
			}
		}
	}
}

func TestTheStoresTroubleIsNoBadRecord(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	p.Store(kv("a", `{}`))
	for _, refusal := range []error{
		status.Error(codes.Unavailable, "Shard temporarily unavailable: 1"),
		status.Error(codes.NotFound, "Not found: shard 1"),
		status.Error(codes.Internal, "Service internal error: No space left on device"),
		status.Error(codes.ResourceExhausted, "Insufficient storage: full"),
		status.Error(codes.InvalidArgument, `Bad request: Limit exceeded 119 > 1 for "timeout".`),
		status.Error(codes.InvalidArgument, "Bad request: something new"),
	} {
		p.onChange(func(context.Context, change) (any, error) { return nil, refusal })
		for _, value := range []string{`{}`, ""} {
			require.ErrorContains(t, p.Fail(connector.Transient, kv("a", value)), status.Convert(refusal).Message())
		}
	}
	p.onChange(func(ctx context.Context, _ change) (any, error) {
		_ = grpc.SetTrailer(ctx, metadata.Pairs("retry-after", "7"))
		return nil, status.Error(codes.ResourceExhausted, "Rate limiting exceeded: Write rate limit exceeded")
	})
	require.Equal(t, 7*time.Second, connector.WaitOf(p.Fail(connector.Transient, kv("a", `{}`))))
}

func TestAPointThatOnlyTheServerRefusesFailsAlone(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	p.onChange(func(_ context.Context, request change) (any, error) {
		if strings.Contains(fmt.Sprint(request), "poison") {
			return nil, status.Error(codes.InvalidArgument, "Wrong input: no such thing")
		}
		return nil, nil
	})
	bad, err := p.Try(kv("a", `{}`), kv("b", `{}`), kv("c", `{"t": "poison"}`), kv("d", `{}`))
	require.NoError(t, err)
	require.Len(t, bad, 1)
	require.ErrorContains(t, bad[2], "no such thing")
	require.Len(t, p.points(), 3)
}

func TestABatchIsSplitByBytesAndOnlyAnOversizedRecordFails(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t, grpc.MaxRecvMsgSize(9<<20)), records)
	var requests atomic.Int64
	p.onChange(func(context.Context, change) (any, error) {
		requests.Add(1)
		return nil, nil
	})
	messages := []record.Message{kv("huge", `{"body": "`+strings.Repeat(".", 10<<20)+`"}`)}
	for i := range 500 {
		messages = append(messages, kv(fmt.Sprint(i), `{"body": "`+strings.Repeat(".", 100_000)+`"}`))
	}
	bad, err := p.Try(messages...)
	require.NoError(t, err)
	require.Len(t, bad, 1)
	require.ErrorContains(t, bad[0], "make the record smaller")
	require.Len(t, p.points(), 500)
	require.EqualValues(t, 7, requests.Load())
}

func TestAnOldServerCannotAddAVector(t *testing.T) {
	p := newPipe(t, qdranttest.StartFake(t), records)
	p.server.Fake.Before118.Store(true)
	p.Store(kv("a", `{}`))
	require.ErrorContains(t, p.Fail(connector.Fatal, kv("b", `{"vector": [1]}`)), "1.18")
}

func open(t *testing.T, layers ...keys) error {
	t.Helper()
	plan, err := sessiontest.Compile(layers...)
	require.NoError(t, err)
	session, err := plan.Open(t.Context())
	if err == nil {
		session.Close()
	}
	return err
}

func TestAWrongKeyFailsTheTask(t *testing.T) {
	server := qdranttest.Start(t)
	if server.APIKey == "" {
		server = qdranttest.StartFake(t)
	}
	err := open(t, server.Config(), keys{"qdrant.api.key": "wrong"})
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
	require.ErrorContains(t, err, "qdrant.api.key")
}

func TestTLSIsVerified(t *testing.T) {
	web := httptest.NewTLSServer(nil) // for its certificate
	defer web.Close()
	server := qdranttest.StartFake(t, grpc.Creds(credentials.NewServerTLSFromCert(&web.TLS.Certificates[0])))
	secure := keys{"qdrant.grpc.url": strings.Replace(server.URL, "http", "https", 1)}
	err := open(t, server.Config(), secure)
	require.Equal(t, connector.Fatal, connector.ClassOf(err, connector.Transient))
	require.ErrorContains(t, err, "qdrant.ssl.truststore.certificates")

	trusted := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw})
	require.NoError(t, open(t, server.Config(), secure, keys{"qdrant.ssl.truststore.certificates": string(trusted)}))
	testenv.Eventually(t, sessiontest.Timeout, func() error { // a reset connection shows no cause
		if err := open(t, server.Config()); !strings.Contains(fmt.Sprint(err), "check the scheme") {
			return fmt.Errorf("without TLS: %w", err)
		}
		return nil
	})
}
