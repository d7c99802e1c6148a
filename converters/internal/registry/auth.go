package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

// credentials sign the requests to the registry.
type credentials struct {
	config clientConfig
	client *http.Client
	token  *oauth2.Token // the last one issued
}

func usesOAuth(config clientConfig) bool { return config.String(bearerSourceKey) == "OAUTHBEARER" }

func checkCredentials(config clientConfig) error {
	var faults []error
	if config.String(basicSourceKey) == "USER_INFO" && !config.Has(userInfoKey) {
		faults = append(faults, connector.Faultf(userInfoKey, "a value is required with %s=USER_INFO", basicSourceKey))
	}
	for _, key := range []string{issuerKey, clientIDKey, clientSecretKey} {
		if usesOAuth(config) && !config.Has(key) {
			faults = append(faults, connector.Faultf(key, "a value is required with %s=OAUTHBEARER", bearerSourceKey))
		}
	}
	if config.Has(userInfoKey) && (usesOAuth(config) || config.Has(tokenKey)) {
		faults = append(faults, connector.Faultf(userInfoKey, "use either basic or bearer authentication, not both"))
	}
	return errors.Join(faults...)
}

// sign adds the credentials to req. inURL is the user that the registry's URL had, or nil.
func (c *credentials) sign(req *http.Request, inURL *url.Userinfo) error {
	for header, key := range map[string]string{"Target-Sr-Cluster": logicalClusterKey, "Confluent-Identity-Pool-Id": identityPoolKey} {
		if c.config.Has(key) {
			req.Header.Set(header, c.config.String(key))
		}
	}
	switch {
	case usesOAuth(c.config):
		if err := c.refresh(req.Context()); err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+c.token.AccessToken)
	case c.config.Has(tokenKey):
		req.Header.Set("Authorization", "Bearer "+c.config.String(tokenKey))
	case inURL != nil && c.config.String(basicSourceKey) == "URL":
		password, _ := inURL.Password()
		req.SetBasicAuth(inURL.Username(), password)
	case c.config.Has(userInfoKey):
		user, password, _ := strings.Cut(c.config.String(userInfoKey), ":")
		req.SetBasicAuth(user, password)
	}
	return nil
}

func (c *credentials) refresh(ctx context.Context) (err error) {
	if c.token.Valid() {
		return nil
	}
	grant := clientcredentials.Config{
		TokenURL:     c.config.String(issuerKey),
		ClientID:     c.config.String(clientIDKey),
		ClientSecret: c.config.String(clientSecretKey),
		Scopes:       strings.Fields(c.config.String(scopeKey)),
		AuthStyle:    oauth2.AuthStyleInHeader,
	}
	c.token, err = grant.Token(context.WithValue(ctx, oauth2.HTTPClient, c.client))
	return webclient.TokenError(err, fmt.Sprintf("%s, %s, %s and %s", issuerKey, clientIDKey, clientSecretKey, scopeKey))
}

// forget drops an issued token that the registry has refused, and reports whether there was one.
func (c *credentials) forget() bool {
	had := c.token != nil
	c.token = nil
	return had
}

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
