package registry

import (
	"errors"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

const (
	urlKey            = "schema.registry.url"
	basicSourceKey    = "basic.auth.credentials.source"
	userInfoKey       = "basic.auth.user.info"
	bearerSourceKey   = "bearer.auth.credentials.source"
	tokenKey          = "bearer.auth.token"
	issuerKey         = "bearer.auth.issuer.endpoint.url"
	clientIDKey       = "bearer.auth.client.id"
	clientSecretKey   = "bearer.auth.client.secret"
	scopeKey          = "bearer.auth.scope"
	logicalClusterKey = "bearer.auth.logical.cluster"
	identityPoolKey   = "bearer.auth.identity.pool.id"
	proxyHostKey      = "proxy.host"
	proxyPortKey      = "proxy.port"
	connectTimeoutKey = "http.connect.timeout.ms"
	readTimeoutKey    = "http.read.timeout.ms"
	cacheSizeKey      = "schemas.cache.config"

	contextKey = "context.name.strategy"

	clientPrefix = "schema.registry."
	tlsPrefix    = tlsconfig.Prefix(clientPrefix)
)

var positive = connector.Between(1, math.MaxInt32)

// subjectKeys say how producers name subjects, for each part of a message.
var subjectKeys = [...]string{connector.KeyPart: "key.subject.name.strategy", connector.ValuePart: "value.subject.name.strategy"}

const subjectDoc = "Unless it is `RecordNameStrategy` or `TopicRecordNameStrategy`, an ID is looked up under the topic's subject, which finds its context."

var lookupKeys = []connector.Key{
	{
		Name: urlKey, Type: connector.List, Required: true, Address: true, Prominent: true, Check: checkURLs,
		Doc: "The Schema Registry's URL. Several are tried in turn.",
	},
	{Name: subjectKeys[connector.KeyPart], Type: connector.String, Doc: subjectDoc},
	{Name: subjectKeys[connector.ValuePart], Type: connector.String, Doc: subjectDoc},
	{Name: contextKey, Type: connector.String, Check: checkContextStrategy, Doc: "Only `NullContextNameStrategy` is supported. To name a context, end the URL in `/contexts/.name`."},
	{Name: cacheSizeKey, Type: connector.Int, Default: "1000", Check: positive, Doc: "How many compiled schemas a task keeps."},
}

// clientKeys may each have [clientPrefix] before them, as in Confluent's client.
var clientKeys = []connector.Key{
	{
		Name: basicSourceKey, Type: connector.String, Default: "URL", Choices: []string{"URL", "USER_INFO"},
		Doc: "`URL` prefers a user and password in the URL to `" + userInfoKey + "`. `USER_INFO` demands that key.",
	},
	{Name: userInfoKey, Type: connector.Password, Check: checkUserInfo, Doc: "`user:password`, for basic authentication."},
	{
		Name: bearerSourceKey, Type: connector.String, Default: "STATIC_TOKEN", Choices: []string{"STATIC_TOKEN", "OAUTHBEARER"},
		Doc: "`STATIC_TOKEN` sends `" + tokenKey + "`, if set. `OAUTHBEARER` gets tokens with OAuth client credentials.",
	},
	{Name: tokenKey, Type: connector.Password, Doc: "A fixed bearer token."},
	{Name: issuerKey, Type: connector.String, Address: true, Check: checkURL, Doc: "The OAuth token endpoint."},
	{Name: clientIDKey, Type: connector.String, Doc: "The OAuth client's ID."},
	{Name: clientSecretKey, Type: connector.Password, Doc: "The OAuth client's secret."},
	{Name: scopeKey, Type: connector.String, Doc: "The OAuth scopes to ask for, with spaces between them."},
	{Name: logicalClusterKey, Type: connector.String, Doc: "Confluent Cloud's ID of the registry."},
	{Name: identityPoolKey, Type: connector.String, Doc: "Confluent Cloud's identity pool."},
	{Name: proxyHostKey, Type: connector.String, Address: true, Doc: "An HTTP proxy's host. Unset, `HTTPS_PROXY` and its kin decide."},
	{Name: proxyPortKey, Type: connector.Int, Address: true, Check: connector.Between(-1, math.MaxUint16), Doc: "The proxy's port."},
	{Name: connectTimeoutKey, Type: connector.Int, Default: "5000", Check: positive, Doc: "How long to wait for a connection to one URL."},
	{Name: readTimeoutKey, Type: connector.Int, Default: "30000", Check: positive, Doc: "How long one request may take in all."},
}

func prefixedClientKeys() []connector.Key {
	keys := slices.Clone(clientKeys)
	for i := range keys {
		key := &keys[i]
		key.Doc = "Another name of `" + key.Name + "`."
		key.Name, key.Default = clientPrefix+key.Name, ""
	}
	return keys
}

// clientConfig reads [clientKeys] under either name. Where both are set, the short one counts.
type clientConfig struct{ config connector.Config }

func (c clientConfig) name(key string) string {
	if c.config.Has(clientPrefix+key) && !c.config.Given(c.config.Prefix+key) {
		return clientPrefix + key
	}
	return key
}

func (c clientConfig) String(key string) string          { return c.config.String(c.name(key)) }
func (c clientConfig) Has(key string) bool               { return c.config.Has(c.name(key)) }
func (c clientConfig) Int(key string) int                { return c.config.Int(c.name(key)) }
func (c clientConfig) Duration(key string) time.Duration { return c.config.Duration(c.name(key)) }

func checkContextStrategy(class string) error {
	if configparser.SimpleName(class) != "NullContextNameStrategy" {
		return errors.New("a Java class cannot run here; remove the key, and end " + urlKey + " in /contexts/.name")
	}
	return nil
}

const ownSchemaOnly = "each record is read with the schema that it was written with"

var producerKeys = []connector.Key{
	Unsupported("use.latest.version", connector.Boolean, ownSchemaOnly),
	Unsupported("use.latest.with.metadata", connector.String, ownSchemaOnly),
	Unsupported("rule.executors", connector.List, "data contract rules are not run"),
	{Name: "auto.register.schemas", Type: connector.Boolean, Doc: "Has no effect: a sink registers nothing."},
	{Name: "schemas.enable", Type: connector.Boolean, Doc: "Has no effect: these records always have a schema."},
}

// Keys returns the keys that [NewConverter] reads, followed by a format's own.
func Keys(own ...connector.Key) []connector.Key {
	access := slices.Concat(lookupKeys, clientKeys, prefixedClientKeys(), tlsPrefix.Keys())
	return slices.Concat(withoutEffect(access), own, withoutEffect(producerKeys))
}

// Unsupported declares an option of Confluent's that would change the result and is
// refused for that reason. A Boolean may still be false.
func Unsupported(name string, keyType connector.Type, reason string) connector.Key {
	return connector.Key{Name: name, Type: keyType, Affects: connector.NoEffect, Doc: "Refused if turned on: " + reason + ".", Check: func(value string) error {
		if keyType == connector.Boolean && value == "false" {
			return nil
		}
		return errors.New("this is not supported, as " + reason + "; remove the key")
	}}
}

func checkURLs(value string) error {
	urls := connector.SplitList(value)
	if len(urls) == 0 {
		return errors.New("a value is required")
	}
	for _, u := range urls {
		if err := checkURL(u); err != nil {
			return err
		}
	}
	return nil
}

// checkURL never quotes the value, which may hold a password. An @ after the host
// means that a slash in the password has cut it in two.
func checkURL(value string) error {
	u, err := url.Parse(value)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return errors.New("a URL must look like https://host:port, with any user and password in it percent-encoded")
	}
	return nil
}

func checkUserInfo(value string) error {
	if !strings.Contains(value, ":") {
		return errors.New("the value must have the form user:password")
	}
	return nil
}

// withoutEffect returns copies of the keys that may change while a connector has objects stored.
func withoutEffect(keys []connector.Key) []connector.Key {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Affects = connector.NoEffect
	}
	return keys
}
