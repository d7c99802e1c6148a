package kafkaclient

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/jaas"
)

const (
	plainJAAS = `org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="s3cret";`
	oauthJAAS = `OAuthBearerLoginModule required clientId="app" clientSecret="s3cret+/" `
)

func parseSASL(settings Settings) (Options, error) {
	p := configparser.New(Settings{ProtocolKey: "sasl_ssl"}.With(settings, ""))
	options := ParseOptions(p)
	return options, p.Err()
}

func TestALoginThatCannotWorkIsRefused(t *testing.T) {
	for cause, settings := range map[string]Settings{
		"sasl.jaas.config: a login is required":          {MechanismKey: "PLAIN"},
		"sasl.jaas.config: it must end in a semicolon":   {JAASKey: plainJAAS[:len(plainJAAS)-1]},
		"sasl.mechanism: Kerberos":                       {MechanismKey: "GSSAPI"},
		"sasl.jaas.config: Kerberos":                     {JAASKey: "com.sun.security.auth.module.Krb5LoginModule required;"},
		`"AWS_MSK_IAM" is not supported`:                 {MechanismKey: "AWS_MSK_IAM"},
		"its login module is not one of":                 {JAASKey: "s3cret required;"},
		"does not go with the PlainLoginModule":          {MechanismKey: "OAUTHBEARER", JAASKey: plainJAAS},
		"choose SCRAM-SHA-256 or SCRAM-SHA-512":          {JAASKey: "ScramLoginModule required username=u password=s3cret;"},
		"username and password":                          {JAASKey: "PlainLoginModule required password=s3cret;"},
		"cannot run the Java class com.acme.Handler":     {JAASKey: plainJAAS, "sasl.client.callback.handler.class": "com.acme.Handler"},
		"class com.acme.OAuthBearerLoginCallbackHandler": {JAASKey: plainJAAS, "sasl.login.callback.handler.class": "com.acme.OAuthBearerLoginCallbackHandler"},
		tokenURLKey + ": a value is required":            {JAASKey: oauthJAAS + ";"},
		"token files are not supported":                  {JAASKey: oauthJAAS + ";", tokenURLKey: "file:///token"},
		"an extension needs a name":                      {JAASKey: oauthJAAS + "extension_auth=s3cret;", tokenURLKey: "https://issuer.test"},
		"ssl.keystore.key: set this and":                 {JAASKey: plainJAAS, "ssl.keystore.key": "s3cret"},
	} {
		_, err := parseSASL(settings)
		require.ErrorContains(t, err, cause)
		require.NotContains(t, err.Error(), "s3cret")
		require.NotContains(t, err.Error(), "\n", "one mistake is one fault")
	}
	_, err := parseSASL(Settings{ProtocolKey: "SSL", MechanismKey: "GSSAPI"})
	require.NoError(t, err, "as in Java, the mechanism means nothing without SASL")
}

// tokensFrom returns a source whose endpoint is an HTTPS server with that handler.
func tokensFrom(t *testing.T, trusted bool, handler http.HandlerFunc) *tokenSource {
	issuer := httptest.NewTLSServer(handler)
	t.Cleanup(issuer.Close)
	login := oauthJAAS + `scope="a b" extension_logicalCluster="lkc-1" `
	if trusted {
		login += "ssl.truststore.certificates=" + jaas.Quote(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
	}
	options, err := parseSASL(Settings{JAASKey: login + ";", tokenURLKey: issuer.URL})
	require.NoError(t, err)
	return options.security.login.(*tokenSource)
}

func TestATokenIsKeptUntilItIsOldAndOutlastsAnOutage(t *testing.T) {
	var issued atomic.Int64
	var down atomic.Bool
	source := tokensFrom(t, true, func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		if down.Load() || id != "app" || secret != "s3cret+/" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "a b" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintf(w, `{"access_token": "token%d", "expires_in": "1000"}`, issued.Add(1))
	})
	expect := func(want string) {
		t.Helper()
		token, err := source.Token()
		require.NoError(t, err)
		require.Equal(t, &sarama.AccessToken{Token: want, Extensions: map[string]string{"logicalCluster": "lkc-1"}}, token)
	}
	expect("token1")
	expect("token1")
	require.WithinDuration(t, time.Now().Add(800*time.Second), source.renewAt, time.Minute)
	source.renewAt = time.Now()
	expect("token2")

	down.Store(true)
	source.renewAt = time.Now()
	expect("token2")
	source.expires = time.Now()
	_, err := source.Token()
	require.ErrorContains(t, err, "503")
	require.False(t, IsFatal(explainRefusal(err)))
}

func TestAnIssuersRefusalIsFatal(t *testing.T) {
	answering := func(trusted bool, status int) *tokenSource {
		return tokensFrom(t, trusted, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, "s3cret")
		})
	}
	for cause, source := range map[string]*tokenSource{
		"401 Unauthorized": answering(true, http.StatusUnauthorized), "307 Temporary Redirect": answering(true, http.StatusTemporaryRedirect),
		"no access_token": answering(true, http.StatusOK), "the issuer's certificate is not trusted": answering(false, http.StatusOK),
	} {
		_, err := source.Token()
		err = explainRefusal(sarama.Wrap(sarama.ErrOutOfBrokers, err))
		require.ErrorContains(t, err, cause)
		require.True(t, IsFatal(err), cause)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func TestAJWTsOwnExpiryWins(t *testing.T) {
	claims := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, time.Now().Unix()+600))
	require.InDelta(t, 600, lifetime("h."+claims+".s", 3600).Seconds(), 60)
}
