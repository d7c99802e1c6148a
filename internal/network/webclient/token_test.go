package webclient_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

func TestATokenErrorQuotesNothingThatTheEndpointChose(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, want string
		class      connector.Class
	}{
		{401, "invalid_client", "invalid_client: the token endpoint answered 401 Unauthorized; check the secret", connector.Fatal},
		{400, "s3cret", "the token endpoint answered 400 Bad Request; check the secret", connector.Fatal},
		{429, "", "the token endpoint answered 429 Too Many Requests", connector.Transient},
		{503, "s3cret", "the token endpoint answered 503 Service Unavailable", connector.Transient},
	} {
		err := webclient.TokenError(fmt.Errorf("logging in: %w", &oauth2.RetrieveError{
			Response: &http.Response{StatusCode: c.status}, Body: []byte("s3cret"), ErrorCode: c.code, ErrorDescription: "s3cret",
		}), "the secret")
		require.EqualError(t, err, c.want)
		require.Equal(t, c.class, connector.ClassOf(err, connector.Transient))
	}
}
