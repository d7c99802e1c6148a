// Package weaviate writes documents to Weaviate.
package weaviate

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
	"vecsink/internal/schema"
)

const (
	urlKey         = "weaviate.connection.url"
	grpcURLKey     = "weaviate.grpc.url"
	grpcSecuredKey = "weaviate.grpc.secured"
	trustKey       = "weaviate.ssl.truststore.certificates"
	authKey        = "weaviate.auth.scheme"
	apiKeyKey      = "weaviate.api.key"
	oidcSecretKey  = "weaviate.oidc.client.secret"
	oidcScopesKey  = "weaviate.oidc.scopes"
	headersKey     = "weaviate.headers"
	consistencyKey = "consistency.level"

	authNone   = "NONE"
	authAPIKey = "API_KEY"
	authOIDC   = "OIDC_CLIENT_CREDENTIALS"
)

// Sink is the Weaviate sink, under the Java connector's class name and keys.
var Sink = connector.Plugin[connector.Sink]{
	Class: "io.weaviate.connector.WeaviateSinkConnector",
	Doc:   "Writes to Weaviate.",
	Keys: []connector.Key{
		{Name: urlKey, Type: connector.String, Default: "http://localhost:8080", Prominent: true, Address: true, Doc: "The REST address."},
		{Name: grpcURLKey, Type: connector.String, Default: followREST, Prominent: true, Address: true, Doc: "The gRPC address, as `host:port`. `auto` follows the REST address: Weaviate Cloud's gRPC host, or else port 50051 of the same host. Empty sends batches over REST, which is slower."},
		{Name: grpcSecuredKey, Type: connector.Boolean, Default: "false", Prominent: true, Address: true, Doc: "Whether gRPC uses TLS. With `auto` it also does if the REST address is `https`. Certificates are always verified."},
		webclient.TrustKey(trustKey),
		{Name: authKey, Type: connector.String, Default: authNone, Choices: []string{authNone, authAPIKey, authOIDC}, Prominent: true, Doc: "How to log in."},
		{Name: apiKeyKey, Type: connector.Password, Prominent: true, Doc: "The key, for `API_KEY`."},
		{Name: oidcSecretKey, Type: connector.Password, Doc: "The client secret, for `OIDC_CLIENT_CREDENTIALS`. Weaviate names the issuer and the client."},
		{Name: oidcScopesKey, Type: connector.List, Default: "openid", Doc: "Scopes to ask for, besides those that Weaviate names."},
		{Name: headersKey, Type: connector.Password, Doc: "`Name=value` pairs to send with every request, such as a vectorizer's API key."},
		{Name: consistencyKey, Type: connector.String, Default: "QUORUM", Choices: []string{"ONE", "QUORUM", "ALL"}, Doc: "How many replicas must confirm a write."},
		connector.AutoCreate,
		connector.AutoEvolve,
	},
	New: newSink,
}

type settings struct {
	grpcTarget
	url         *url.URL
	tls         *tls.Config
	headers     http.Header // the API key is one of them
	oidcSecret  string
	oidcScopes  []string
	consistency string

	policy schema.Policy
	host   *connector.Host
}

func readSettings(config connector.Config) (settings, error) {
	s := settings{
		headers:     http.Header{},
		host:        config.Host,
		oidcScopes:  config.List(oidcScopesKey),
		consistency: config.String(consistencyKey),
		policy:      schema.ReadPolicy(config),
	}
	urlErr := s.readURL(config.String(urlKey))
	var grpcErr, trustErr error
	s.grpcTarget, grpcErr = parseGRPCTarget(config.String(grpcURLKey), config.Bool(grpcSecuredKey), s.url)
	s.tls, trustErr = webclient.ParseTrust(trustKey, config.String(trustKey))
	return s, errors.Join(
		urlErr,
		grpcErr,
		trustErr,
		webclient.AddHeaders(s.headers, headersKey, config.List(headersKey)),
		s.readAuth(config),
	)
}

func (s *settings) readURL(text string) error {
	u, err := webclient.ParseURL(urlKey, text, "http://localhost:8080 or https://example.weaviate.cloud")
	if err != nil {
		return err
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	s.url = u
	// Weaviate Cloud's embedding service bills the cluster that this header names.
	if host := u.Hostname(); strings.HasSuffix(host, ".weaviate.cloud") || strings.HasSuffix(host, ".weaviate.io") {
		s.headers.Set("X-Weaviate-Cluster-Url", "https://"+u.Host)
	}
	return nil
}

func (s *settings) readAuth(config connector.Config) error {
	scheme := config.String(authKey)
	secretKey := map[string]string{authAPIKey: apiKeyKey, authOIDC: oidcSecretKey}[scheme]
	switch {
	case scheme == authNone:
	case !config.Has(secretKey):
		return connector.Faultf(secretKey, "a value is required, since %s is %s", authKey, scheme)
	case scheme == authOIDC:
		s.oidcSecret = config.String(secretKey)
	default:
		s.headers.Set("Authorization", fmt.Sprint("Bearer ", config.String(secretKey)))
		return webclient.CheckAPIKey(secretKey, config.String(secretKey))
	}
	return nil
}
