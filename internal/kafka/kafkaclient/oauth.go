package kafkaclient

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

const (
	tokenURLKey     = "sasl.oauthbearer.token.endpoint.url"
	clientIDKey     = "sasl.oauthbearer.client.credentials.client.id"
	clientSecretKey = "sasl.oauthbearer.client.credentials.client.secret"
	scopeKey        = "sasl.oauthbearer.scope"
	urlEncodeKey    = "sasl.oauthbearer.header.urlencode"
	loginTimeoutKey = "sasl.login.read.timeout.ms"
)

var oauthKeys = []connector.Key{
	{Name: tokenURLKey, Type: connector.String, Address: true, Check: checkTokenURL, Doc: "Where OAUTHBEARER gets tokens for its client credentials."},
	{Name: clientIDKey, Type: connector.String, Doc: "In place of the login's option `clientId`."},
	{Name: clientSecretKey, Type: connector.Password, Doc: "In place of the login's option `clientSecret`."},
	{Name: scopeKey, Type: connector.String, Doc: "In place of the login's option `scope`."},
	{Name: urlEncodeKey, Type: connector.Boolean, Default: "false", Doc: "Whether the client's ID and secret are URL-encoded, as some issuers expect."},
	{Name: loginTimeoutKey, Type: connector.Int, Default: "10000", Check: Positive, Doc: "Time for the token endpoint to answer."},
}

// checkTokenURL refuses the file: URLs that Java takes, with which a connector could send any file to its brokers.
func checkTokenURL(value string) error {
	if u, err := url.Parse(value); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return errors.New("use a URL such as https://issuer.example/token; token files are not supported")
	}
	return nil
}

// As in RFC 7628, section 3.1.
var (
	extensionName  = regexp.MustCompile(`^[A-Za-z]+$`)
	extensionValue = regexp.MustCompile(`^[!-~ \t\r\n]+$`)
)

// parseOAuth reads the endpoint's TLS settings from the login's options, as Java does.
func parseOAuth(config connector.Config, options map[string]string) (login, error) {
	p := configparser.New(options)
	source := &tokenSource{
		url:        config.String(tokenURLKey),
		id:         cmp.Or(config.String(clientIDKey), options["clientId"]),
		secret:     cmp.Or(config.String(clientSecretKey), options["clientSecret"]),
		scope:      cmp.Or(config.String(scopeKey), options["scope"]),
		timeout:    config.Duration(loginTimeoutKey),
		tls:        p.Section("", tlsconfig.Keys),
		extensions: map[string]string{},
	}
	if config.Bool(urlEncodeKey) {
		source.id, source.secret = url.QueryEscape(source.id), url.QueryEscape(source.secret)
	}
	var faults []error
	if source.url == "" {
		faults = append(faults, connector.Faultf(tokenURLKey, "a value is required for OAUTHBEARER"))
	}
	if source.id == "" || source.secret == "" {
		faults = append(faults, connector.Faultf(JAASKey, "it needs the options clientId and clientSecret"))
	}
	p.Fail("", tlsconfig.Check(source.tls))
	for _, fault := range p.Faults {
		faults = append(faults, connector.Faultf(JAASKey, "its option %s is not valid", fault.Key))
	}
	for option, value := range options {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			if name == "auth" || !extensionName.MatchString(name) || !extensionValue.MatchString(value) {
				faults = append(faults, connector.Faultf(JAASKey, "an extension needs a name of letters other than auth, and a value in ASCII"))
			}
			source.extensions[name] = value
		}
	}
	return source, errors.Join(faults...)
}
