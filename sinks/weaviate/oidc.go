package weaviate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

// discoverIssuer asks Weaviate where its tokens come from. They are renewed as they expire.
func (c *client) discoverIssuer(ctx context.Context) error {
	var server struct {
		Href, ClientID string
		Scopes         []string
	}
	err := c.exchange(ctx, http.MethodGet, c.endpoint(nil, ".well-known", "openid-configuration"), c.headers.Clone(), nil, &server)
	if errors.Is(err, errNotFound) {
		return connector.Fatal.Mark(fmt.Errorf("this Weaviate has no OIDC set up; choose another %s", authKey))
	}
	if err != nil {
		return err
	}
	var issuer struct {
		TokenEndpoint string `json:"token_endpoint"`
	}
	if err := c.exchange(ctx, http.MethodGet, server.Href, http.Header{}, nil, &issuer); err != nil {
		return fmt.Errorf("reading the OIDC issuer's configuration: %w", err)
	}
	login := clientcredentials.Config{
		ClientID:     server.ClientID,
		ClientSecret: c.oidcSecret,
		TokenURL:     issuer.TokenEndpoint,
		Scopes:       slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.oidcScopes, server.Scopes)))),
	}
	bounded := *c.http.Client
	bounded.Timeout = webclient.DefaultTimeout
	c.tokens = login.TokenSource(context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &bounded))
	return nil
}
