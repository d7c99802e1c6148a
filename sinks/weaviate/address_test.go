package weaviate

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

func TestTheGRPCAddressFollowsTheRESTAddress(t *testing.T) {
	type keys = map[string]string
	for _, c := range []struct {
		config keys
		want   grpcTarget
	}{
		{nil, grpcTarget{grpcAddress: "localhost:50051", grpcGuessed: true}},
		{keys{urlKey: "http://store.example:8080"}, grpcTarget{grpcAddress: "store.example:50051", grpcGuessed: true}},
		{keys{urlKey: "http://[2001:db8::1]:8080"}, grpcTarget{grpcAddress: "[2001:db8::1]:50051", grpcGuessed: true}},
		{keys{urlKey: "http://store.example", grpcSecuredKey: "true"}, grpcTarget{grpcAddress: "store.example:50051", grpcSecured: true, grpcGuessed: true}},
		{keys{urlKey: "https://store.example/v1", grpcSecuredKey: "false"}, grpcTarget{grpcAddress: "store.example:50051", grpcSecured: true, grpcGuessed: true}},
		{keys{urlKey: "https://abc.c0.europe-west3.gcp.weaviate.cloud"}, grpcTarget{grpcAddress: "grpc-abc.c0.europe-west3.gcp.weaviate.cloud:443", grpcSecured: true, grpcPaired: true}},
		{keys{urlKey: "https://abc.weaviate.network"}, grpcTarget{grpcAddress: "abc.grpc.weaviate.network:443", grpcSecured: true, grpcPaired: true}},
		{keys{urlKey: "https://abc.weaviate.cloud", grpcURLKey: "https://grpc-abc.weaviate.cloud"}, grpcTarget{grpcAddress: "grpc-abc.weaviate.cloud:443", grpcSecured: true, grpcPaired: true}},
		{keys{urlKey: "https://abc.weaviate.cloud", grpcURLKey: "https://grpc-xyz.weaviate.cloud"}, grpcTarget{grpcAddress: "grpc-xyz.weaviate.cloud:443", grpcSecured: true}},
		{keys{urlKey: "http://store.example", grpcURLKey: "store.example:80"}, grpcTarget{grpcAddress: "store.example:80", grpcPaired: true}},
		{keys{urlKey: "http://store.example", grpcURLKey: "store.example:50051"}, grpcTarget{grpcAddress: "store.example:50051"}},
		{keys{urlKey: "http://store.example", grpcURLKey: ""}, grpcTarget{}},
	} {
		made, err := connector.New(Sink, c.config)
		require.NoError(t, err)
		require.Equal(t, c.want, made.(*sink).grpcTarget, c.config)
	}
}
