package rest

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/config/guesses"
	"vecsink/rest/console"
)

const (
	authKey       = "rest.auth"
	usersKey      = "rest.auth.users"
	tokensKey     = "rest.auth.tokens"
	extensionsKey = "rest.extension.classes"
)

var authKeys = []connector.Key{
	{Name: authKey, Type: connector.String, Choices: []string{"none", "basic", "bearer"}, Doc: "How clients log in. Unset, the credentials that are given decide. `none` serves everyone who can reach the listeners."},
	{Name: usersKey, Type: connector.Password, Check: checkUsers, Doc: "`user:password` pairs for basic authentication, with commas between them."},
	{Name: tokensKey, Type: connector.Password, Check: checkTokens, Doc: "Bearer tokens, with commas between them."},
	{Name: extensionsKey, Type: connector.List, Doc: "Java extensions are not run. As they may have guarded the API, this key needs authentication, or `rest.auth=none`."},
}

func checkUsers(list string) error {
	for i, pair := range strings.Split(list, ",") {
		if user, password, _ := strings.Cut(strings.TrimSpace(pair), ":"); user == "" || password == "" {
			return fmt.Errorf("item %d is not of the form user:password; a password cannot hold a comma", i+1)
		}
	}
	return checkResolved(list)
}

func checkTokens(list string) error {
	if len(connector.SplitList(list)) == 0 {
		return errors.New("it holds no token")
	}
	return checkResolved(list)
}

// checkResolved refuses a reference to a missing config provider. Its text is not secret, so it must not become a password.
func checkResolved(list string) error {
	if strings.Contains(list, "${") {
		return errors.New("it holds a ${...} that none of the worker's config.providers resolves")
	}
	return nil
}

// A keyring holds digests, so that a comparison's time tells nothing of a secret, not even its length.
type keyring [][sha256.Size]byte

func newKeyring(secrets []string) (ring keyring) {
	for _, secret := range secrets {
		ring = append(ring, sha256.Sum256([]byte(secret)))
	}
	return ring
}

func (ring keyring) contains(secret string) bool {
	digest, found := sha256.Sum256([]byte(secret)), 0
	for _, known := range ring {
		found |= subtle.ConstantTimeCompare(digest[:], known[:])
	}
	return found == 1
}

// auth holds the credentials that may use the API. If it has none, everyone may.
type auth struct {
	users, tokens keyring
	failures      *guesses.Limiter // by client; all listeners share it
}

func parseAuth(p *configparser.Parser, config connector.Config) auth {
	mode := config.String(authKey)
	for _, scheme := range []struct{ mode, key string }{{"basic", usersKey}, {"bearer", tokensKey}} {
		switch {
		case mode == "" || p.Failed(scheme.key):
		case mode == scheme.mode && !config.Has(scheme.key):
			p.Fail(scheme.key, fmt.Errorf("a value is required, since %s is %s", authKey, mode))
		case mode != scheme.mode && config.Has(scheme.key):
			p.Fail(scheme.key, fmt.Errorf("it would have no effect, since %s is %s; remove one of the two", authKey, mode))
		}
	}
	return auth{newKeyring(config.List(usersKey)), newKeyring(config.List(tokensKey)), &guesses.Limiter{Free: 20, Cost: 3 * time.Second}}
}

func (a auth) required() bool { return len(a.users)+len(a.tokens) > 0 }

func (a auth) admits(r *http.Request) bool {
	if user, password, ok := r.BasicAuth(); ok {
		return a.users.contains(user + ":" + password)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && a.tokens.contains(strings.TrimSpace(token))
}

// throttle returns how long the client must wait before its credentials are checked. A request
// without credentials, such as a browser's first, does not count as a failed login.
func (a auth) throttle(r *http.Request, admitted bool) time.Duration {
	if r.Header.Get("Authorization") == "" {
		return 0
	}
	return a.failures.Try(clientOf(r), admitted, time.Now())
}

// clientOf identifies a client for rate limiting. One machine can use any loopback address, or any in its
// IPv6 /64, so each of those ranges counts as one client. Headers are ignored, as the client writes them.
func clientOf(r *http.Request) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // net/http always sets a valid address
	address := peer.Addr().Unmap()
	switch {
	case address.IsLoopback():
		return "loopback"
	case address.Is6():
		network, _ := address.Prefix(64)
		return network.String()
	default:
		return address.String()
	}
}

// guard refuses requests without valid credentials, except health probes. A browser cannot send a token until
// a page has asked the user for it, so the 401 carries the console's page, and its scripts need no login.
func (a auth) guard(next http.Handler) http.Handler {
	if !a.required() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, ofConsole := console.Find(r)
		leadsToLogin := len(a.tokens) > 0 && (ofConsole && !file.IsPage() || console.IsShortcut(r))
		if isProbe(r) || leadsToLogin {
			next.ServeHTTP(w, r)
			return
		}
		admitted := a.admits(r)
		if wait := a.throttle(r, admitted); wait > 0 {
			seconds := int(math.Ceil(wait.Seconds()))
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			writeError(w, http.StatusTooManyRequests, fmt.Sprintf("too many logins from this address have failed; try again in %d s", seconds))
			return
		}
		if admitted {
			next.ServeHTTP(w, r)
			return
		}
		if len(a.users) > 0 {
			w.Header().Add("WWW-Authenticate", `Basic realm="vecsink", charset="UTF-8"`)
		}
		if len(a.tokens) > 0 {
			w.Header().Add("WWW-Authenticate", `Bearer realm="vecsink"`)
		}
		if len(a.tokens) > 0 && ofConsole {
			file.Refuse(w)
			return
		}
		writeError(w, http.StatusUnauthorized, "the request's credentials are missing or wrong")
	})
}

// checkExtensions refuses a config whose Java extensions may have been the API's only protection.
// That includes loopback listeners, as a proxy in front of them may rely on Java's basic auth extension.
func (c *Config) checkExtensions(p *configparser.Parser) {
	if !c.own.Has(extensionsKey) {
		return
	}
	for _, l := range c.listeners {
		if !c.authenticates(l) && !c.own.Has(authKey) {
			p.Fail(extensionsKey, errors.New("vecsink cannot run these Java classes, which may be what guards the API; "+
				"set "+usersKey+" or "+tokensKey+" in their place, or rest.auth=none"))
			return
		}
	}
	c.warn("the Java classes in %s are not run: %s", extensionsKey, c.own.String(extensionsKey))
}
