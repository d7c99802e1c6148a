package rest

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/loopback"
)

const (
	listenersKey        = "listeners"
	adminListenersKey   = "admin.listeners"
	portKey             = "rest.port"
	advertisedHostKey   = "rest.advertised.host.name"
	advertisedPortKey   = "rest.advertised.port"
	advertisedSchemeKey = "rest.advertised.listener"
	revealKey           = "rest.secrets.reveal"

	sharedListeners = "shared"
)

var ownKeys = slices.Concat([]connector.Key{
	{Name: listenersKey, Type: connector.List, Doc: "Addresses to serve on, such as `https://0.0.0.0:8443`. Any but loopback needs authentication, or `rest.auth=none`. " +
		"Unset: loopback, or every interface if `rest.advertised.host.name` names another host."},
	{Name: adminListenersKey, Type: connector.List, Default: sharedListeners, Doc: "Addresses that serve `/admin`, in place of `listeners` and under the same rules. Empty turns `/admin` off."},
	{Name: portKey, Type: connector.Int, Default: "8083", Check: connector.Between(0, 65535), Doc: "The port, where `listeners` is unset."},
	{Name: advertisedHostKey, Type: connector.String, Doc: "The host in this worker's ID, as statuses show it. Workers never call each other."},
	{Name: advertisedPortKey, Type: connector.Int, Check: connector.Between(0, 65535), Doc: "The port in this worker's ID."},
	{Name: advertisedSchemeKey, Type: connector.String, Choices: []string{"http", "https"}, Doc: "Which listener the worker's ID is made from. Unset: the first."},
	{Name: revealKey, Type: connector.Boolean, Default: "false", Doc: "Whether configs are returned with their secrets, for tools that compare them."},
}, authKeys, corsKeys)

// Keys declares the REST server's settings, which are part of the worker's config.
var Keys = slices.Concat(ownKeys, []connector.Key{clientAuthKey("")}, httpsKeys(httpsPrefix))

// Config is the REST server's checked configuration.
type Config struct {
	own       connector.Config
	listeners []listener // those of the API come first
	auth      auth
	cors      cors
	warnings  []string
}

// A listener is one address, with what it serves and how.
type listener struct {
	*url.URL
	api, admin bool
	https      *https // nil for plain HTTP
}

// ParseConfig reads Keys from p, which collects the faults.
func ParseConfig(p *configparser.Parser) Config {
	c := Config{own: p.Section("", ownKeys)}
	c.auth = parseAuth(p, c.own)
	c.cors = c.parseCORS()
	stores, adminStores := parseHTTPS(p, httpsPrefix, ""), parseHTTPS(p, adminHTTPSPrefix, httpsPrefix, "")

	addresses := c.own.List(listenersKey)
	if len(addresses) == 0 {
		host := "127.0.0.1"
		if advertised := c.own.String(advertisedHostKey); advertised != "" && !loopback.IsLoopback(advertised) {
			host = ""
		}
		addresses = []string{"http://" + net.JoinHostPort(host, c.own.String(portKey))}
	}
	shared := c.own.String(adminListenersKey) == sharedListeners
	c.addListeners(p, listenersKey, addresses, listener{api: true, admin: shared, https: stores})
	if !shared {
		c.addListeners(p, adminListenersKey, c.own.List(adminListenersKey), listener{admin: true, https: adminStores})
	}
	c.checkExtensions(p)
	return c
}

func (c *Config) addListeners(p *configparser.Parser, key string, addresses []string, template listener) {
	for _, address := range addresses {
		l := template
		var err error
		l.URL, err = url.Parse(address)
		if err != nil || l.Scheme != "http" && l.Scheme != "https" || l.Port() == "" {
			p.Fail(key, fmt.Errorf("%q is not of the form http://host:port or https://host:port", address))
			continue
		}
		if l.Scheme == "https" {
			p.Fail(key, l.https.check())
		} else {
			l.https = nil
		}
		switch {
		case loopback.IsLoopback(l.Host):
		case !c.authenticates(l) && !c.own.Has(authKey):
			p.Fail(authKey, errors.New("the listener "+address+" can be reached from the network, and whoever reaches it controls "+
				"every connector; set "+usersKey+" or "+tokensKey+", listen on localhost, or set rest.auth=none to allow that"))
		case c.auth.required() && l.https == nil:
			c.warn("the listener %s takes credentials without TLS; use https, unless a proxy in front of it does", address)
		}
		c.listeners = append(c.listeners, l)
	}
}

func (c *Config) authenticates(l listener) bool {
	return c.auth.required() || l.https != nil && l.https.clientAuth == certificateRequired
}

func (c *Config) warn(format string, args ...any) {
	c.warnings = append(c.warnings, fmt.Sprintf(format, args...))
}

// advertised returns the index of the listener that the worker's ID is made from.
func (c *Config) advertised() int {
	return max(0, slices.IndexFunc(c.listeners, func(l listener) bool { return l.api && l.Scheme == c.own.String(advertisedSchemeKey) }))
}

// workerID returns the host:port under which statuses show the worker whose advertised listener is at bound.
func (c *Config) workerID(bound *net.TCPAddr) string {
	host, port := c.own.String(advertisedHostKey), c.own.String(advertisedPortKey)
	if host == "" {
		host = c.listeners[c.advertised()].Hostname()
		if bound.IP.IsUnspecified() {
			host, _ = os.Hostname()
		}
	}
	if port == "" {
		port = strconv.Itoa(bound.Port)
	}
	return net.JoinHostPort(host, port)
}
