// Package secrets finds the secrets in a config and keeps them out of what users see.
package secrets

import (
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/kafka/jaas"
)

// Mask replaces a secret, as in Connect's validation replies.
const Mask = "[hidden]"

const reference = `\$\{[^}:]+:[^}]*\}`

var (
	// secretName covers keys that no plugin declares: those of classes we lack, and misspelt ones with [Finder.resemblesSecret].
	secretName = regexp.MustCompile(`(?i)passw|passphrase|secret|credentials?$|tokens?$|api[._-]?key|(access|private|keystore)[._-]?key|` +
		`jaas\.config|user\.info|authorization|(weaviate|http|request)\.headers$`)
	anyReference = regexp.MustCompile(reference)
	// onlyReferences matches provider references: alone, after a user's name, or as the values of a list of Name=value.
	onlyReferences = regexp.MustCompile(`^(\s*([\w-]+[=:])?(Bearer |Basic )?` + reference + `\s*[,:]?)+$`)
	// urlPassword has two forms, each with what comes before the password: user:password@ and password=.
	urlPassword = regexp.MustCompile(`(://(?:` + reference + `|[^/:{\s])*:)((?:[^/\s]|/[^/\s])+/?)(@)|` +
		`((?i)[?&;\s](?:(?:ssl)?password|api[_-]?key|(?:access_)?token|(?:client_)?secret)=)([^&;\s]+)`)
)

// A Finder knows which keys of one config hold secrets.
type Finder struct {
	declared map[string]connector.Key
	endings  []string // secretEndings, and the declared secrets' names in that form
}

// NewFinder returns a Finder that trusts the declared keys' types, and judges others by name.
func NewFinder(declared []connector.Key) Finder {
	f := Finder{declared: make(map[string]connector.Key, len(declared)), endings: slices.Clone(secretEndings)}
	for _, key := range declared {
		f.declared[key.Name] = key
		if key.Type == connector.Password {
			f.endings = append(f.endings, squeeze(key.Name))
		}
	}
	return f
}

// IsPassword reports whether the key is declared as one.
func (f Finder) IsPassword(name string) bool { return f.declared[name].Type == connector.Password }

func (f Finder) isSecret(name, value string) bool {
	if _, ok := f.declared[name]; ok {
		return f.IsPassword(name)
	}
	isSwitch := strings.EqualFold(value, "true") || strings.EqualFold(value, "false")
	return secretName.MatchString(name) || !isSwitch && f.resemblesSecret(name)
}

// MaskValue returns the value as it may be shown.
func (f Finder) MaskValue(key, value string) string {
	if f.isSecret(key, value) && value != "" && !onlyReferences.MatchString(value) && !isLoginByReference(value) {
		return Mask
	}
	return urlPassword.ReplaceAllStringFunc(value, func(match string) string {
		parts := urlPassword.FindStringSubmatch(match)
		if onlyReferences.MatchString(strings.Trim(parts[2]+parts[5], `"'`)) {
			return match
		}
		return parts[1] + parts[4] + Mask + parts[3]
	})
}

// isLoginByReference reports whether value is a JAAS login that has references for all its secrets.
func isLoginByReference(value string) bool {
	login, err := jaas.Parse(value)
	typed := anyReference.ReplaceAllString(value, "")
	// A comment or a repeated option may hold an old password.
	if err != nil || typed == value || strings.Contains(typed, "/") || strings.Count(typed, "=") != len(login.Options) {
		return false
	}
	for name, option := range login.Options {
		public := name == "username" || name == "clientId" || name == "scope" || name == "tokenauth" || strings.HasPrefix(name, "extension_")
		if !public && anyReference.ReplaceAllString(option, "") != "" {
			return false
		}
	}
	return true
}

// MaskConfig returns a copy of config as it may be shown.
func (f Finder) MaskConfig(config map[string]string) map[string]string {
	masked := make(map[string]string, len(config))
	for key, value := range config {
		masked[key] = f.MaskValue(key, value)
	}
	return masked
}
