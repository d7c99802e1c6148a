package testenv

import (
	"io"
	"math/big"
	"net/http"
	"strings"

	"github.com/google/uuid"
	pb "github.com/weaviate/weaviate/grpc/generated/protocol/v1"
)

// Before it writes over gRPC, the Weaviate sink writes one object over REST and reads its time back from both
// addresses. It then sends that object again, so a fake Weaviate passes the check with these and stores nothing.

// ServeAddressCheck answers the request if it is one of that check, and reports whether it was.
func ServeAddressCheck(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case r.Method == http.MethodPost && r.URL.Path == "/v1/batch/objects":
		_, _ = io.WriteString(w, `[{}]`)
	case r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/v1/objects/"):
		_, _ = io.WriteString(w, `{"lastUpdateTimeUnix": 1}`)
	default:
		return false
	}
	return true
}

// AddressCheckReply answers the check's search, which asks for the first object after an ID.
func AddressCheckReply(request *pb.SearchRequest) *pb.SearchReply {
	id, _ := uuid.Parse(request.GetAfter())
	n := new(big.Int).SetBytes(id[:])
	n.Add(n, big.NewInt(1)).FillBytes(id[:])
	return &pb.SearchReply{Results: []*pb.SearchResult{{Metadata: &pb.MetadataResult{Id: id.String(), LastUpdateTimeUnix: 1}}}}
}
