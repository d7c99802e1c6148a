package webclient

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/oauth2"

	"vecsink/connector"
)

// TokenRefusal tells an OAuth token endpoint's refusal from its outage. It takes no body, since
// that may repeat the request and its secret. check names the config keys that the user should check.
func TokenRefusal(status int, check string) error {
	err := fmt.Errorf("the token endpoint answered %d %s", status, http.StatusText(status))
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return err
	}
	return connector.Fatal.Mark(fmt.Errorf("%w; check %s", err, check))
}

// refusalCodes are those of RFC 6749, section 5.2. Any other is the endpoint's own text.
var refusalCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// TokenError is TokenRefusal for an error of the oauth2 package, which quotes the body.
func TokenError(err error, check string) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return err
	}
	err = TokenRefusal(refusal.Response.StatusCode, check)
	if slices.Contains(refusalCodes, refusal.ErrorCode) {
		return fmt.Errorf("%s: %w", refusal.ErrorCode, err)
	}
	return err
}
