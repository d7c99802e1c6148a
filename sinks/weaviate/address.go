package weaviate

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"vecsink/connector"
)

// followREST is the value of weaviate.grpc.url that takes the address from the REST address.
const followREST = "auto"

// A grpcTarget is where batches go over gRPC.
type grpcTarget struct {
	grpcAddress string // empty for REST batches
	grpcSecured bool
	// grpcGuessed says that the address was derived from the REST address. If it does not work, batches go over
	// REST.
	grpcGuessed bool
	// grpcPaired says that the two addresses are known from their names to be one server's, so no check is needed.
	grpcPaired bool
}

// parseGRPCTarget reads weaviate.grpc.url. rest is nil if the REST address is invalid.
func parseGRPCTarget(text string, secured bool, rest *url.URL) (grpcTarget, error) {
	if rest == nil {
		rest = new(url.URL)
	}
	cloud := cloudGRPCAddress(rest)
	switch {
	case text == "":
		return grpcTarget{}, nil
	case text == followREST && cloud != "":
		return grpcTarget{grpcAddress: cloud, grpcSecured: true, grpcPaired: true}, nil
	case text == followREST:
		return grpcTarget{grpcAddress: net.JoinHostPort(rest.Hostname(), "50051"), grpcSecured: secured || rest.Scheme == "https", grpcGuessed: true}, nil
	case !strings.Contains(text, "://"):
		text = "grpc://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return grpcTarget{}, connector.Faultf(grpcURLKey, "use host:port, such as localhost:50051, or an empty value for REST batches")
	}
	secured = secured || u.Scheme == "https" || u.Scheme == "grpcs"
	address := hostPort(u, secured)
	paired := strings.EqualFold(address, cloud) || strings.EqualFold(address, hostPort(rest, rest.Scheme == "https"))
	return grpcTarget{grpcAddress: address, grpcSecured: secured, grpcPaired: paired}, nil
}

func hostPort(u *url.URL, secured bool) string {
	defaultPort := "80"
	if secured {
		defaultPort = "443"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
}

// cloudGRPCAddress returns the gRPC address of a Weaviate Cloud cluster, as Weaviate's Python client
// makes it, or "" for another host.
func cloudGRPCAddress(rest *url.URL) string {
	host := strings.ToLower(rest.Hostname())
	cluster, domain, _ := strings.Cut(host, ".")
	switch {
	case strings.HasSuffix(host, ".weaviate.network"):
		return cluster + ".grpc." + domain + ":443"
	case strings.HasSuffix(host, ".weaviate.cloud"):
		return "grpc-" + host + ":443"
	default:
		return ""
	}
}
