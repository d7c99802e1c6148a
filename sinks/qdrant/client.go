package qdrant

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

// A refusal is a call's error, with the code that Qdrant or gRPC gave it.
type refusal struct {
	address, message string
	code             codes.Code
}

func (r *refusal) Error() string {
	return fmt.Sprintf("Qdrant at %s: %s: %s", r.address, r.code, r.message)
}

func hasCode(err error, code codes.Code) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.code == code
}

// isOverRateLimit reports whether a request has more points than the rate limit allows in a minute,
// so that no wait helps. Refusing it costs none of the allowance.
func isOverRateLimit(err error) bool {
	return hasCode(err, codes.ResourceExhausted) && strings.Contains(err.Error(), "larger than rate limiter capacity")
}

// waitOutRateLimit repeats a read for as long as Qdrant answers with a time to wait. Giving up would lose the
// earlier pages, so a read of more pages than the limit allows would never finish.
func waitOutRateLimit[T any](ctx context.Context, read func() (T, error)) (T, error) {
	for {
		reply, err := read()
		wait := connector.WaitOf(err)
		if wait == 0 {
			return reply, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}

// These patterns classify Qdrant's refusals. One that matches none counts as a failure of the store, because
// retrying a bad record loses nothing and skipping a good one does. The code alone does not tell: a full
// collection has the same one as a bad point.
var (
	wrongLength = regexp.MustCompile(`Vector dimension error`)
	// changedTarget matches what Prepare has ruled out, so the collection must have changed since it was read.
	changedTarget = regexp.MustCompile(`Vector dimension error|Not existing vector name|Wrong usage of|Conversion between|Limit exceeded`)
	badPoint      = regexp.MustCompile(`^(Wrong input|Validation error)|Limit exceeded .* for "[^t]`)
	tooLarge      = regexp.MustCompile(`larger than max|message length too large|status code received from server: 413`)
	notGRPC       = regexp.MustCompile(`server preface|looked like an HTTP/1.1|first record does not look like a TLS|unexpected HTTP status code received from server: 404`)
)

// intercept adds the API key to every call, and marks each error with its class.
func (s *settings) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if s.apiKey != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "api-key", s.apiKey)
	}
	var trailer metadata.MD
	failure := invoke(ctx, method, request, reply, conn, append(options, grpc.Trailer(&trailer))...)
	if failure == nil {
		return nil
	}
	answer := status.Convert(failure)
	code, message := answer.Code(), answer.Message()
	var err error = &refusal{s.address, message, code}
	switch {
	case code == codes.DeadlineExceeded || code == codes.Canceled && strings.Contains(message, "Timeout expired"):
		return fmt.Errorf("%w: %w", err, context.DeadlineExceeded)
	case tooLarge.MatchString(message):
		return connector.BadRecord.Mark(fmt.Errorf("%w; make the record smaller, or raise the limit of the server or its proxy", err))
	case code == codes.Unauthenticated || code == codes.PermissionDenied:
		return connector.Finished(connector.Fatal.Mark(fmt.Errorf("%w; check %s, and what that key may do", err, apiKeyKey)))
	case strings.Contains(message, "tls: failed to verify certificate"):
		return webclient.Untrusted(err, trustKey)
	case notGRPC.MatchString(message):
		return fmt.Errorf("%w (if Qdrant is up, check the scheme in %s, and that the port is the one for gRPC, usually 6334)", err, urlKey)
	case code == codes.InvalidArgument && wrongLength.MatchString(message):
		return connector.BadRecord.Mark(fmt.Errorf("%w: %w", connector.ErrDimensions, err))
	case code == codes.InvalidArgument && badPoint.MatchString(message):
		return connector.BadRecord.Mark(err)
	case code == codes.InvalidArgument || code == codes.ResourceExhausted:
		seconds, _ := strconv.ParseInt(strings.Join(trailer.Get("retry-after"), ""), 10, 32)
		return connector.Finished(connector.After(time.Duration(seconds)*time.Second, err))
	default:
		return err
	}
}
