package secrets

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"vecsink/connector"
	"vecsink/internal/kafka/jaas"
)

var labelledValue = regexp.MustCompile(`^[^=]*=\s*(?:(?:Bearer|Basic) )?(.+)`)

// Secrets returns the secret values in config.
func (f Finder) Secrets(config map[string]string) []string {
	var found []string
	for key, value := range config {
		if f.MaskValue(key, value) == value { // it is shown anyway, as references that were not resolved are
			continue
		}
		for _, parts := range urlPassword.FindAllStringSubmatch(value, -1) {
			decoded, _ := url.PathUnescape(parts[2] + parts[5])
			found = append(found, parts[2]+parts[5], decoded)
			if user, ok := strings.CutPrefix(parts[1], "://"); ok {
				user, _ = url.PathUnescape(user)
				found = append(found, basicCredentials(user+decoded))
			}
		}
		if f.isSecret(key, value) {
			found = append(found, pieces(value)...)
		}
	}
	return slices.DeleteFunc(found, onlyReferences.MatchString)
}

func basicCredentials(userInfo string) string {
	return base64.StdEncoding.EncodeToString([]byte(userInfo))
}

// pieces returns a secret and the parts of it that a server might quote alone.
func pieces(secret string) []string {
	found := []string{secret}
	if login, err := jaas.Parse(secret); err == nil {
		for name, option := range login.Options {
			if secretName.MatchString(name) {
				found = append(found, option)
			}
		}
		return found
	}
	for _, item := range append(connector.SplitList(secret), strings.TrimSpace(secret)) {
		found = append(found, item)
		if parts := labelledValue.FindStringSubmatch(item); parts != nil {
			found = append(found, parts[1])
		}
		if _, password, ok := strings.Cut(item, ":"); ok {
			found = append(found, password, basicCredentials(item))
		}
	}
	return found
}

// A Redactor removes known secrets from text. The zero Redactor knows none.
type Redactor struct {
	forms []string
}

// NewRedactor returns a Redactor for these secrets, and for their escaped forms in Go strings, JSON and URLs.
func NewRedactor(secrets []string) Redactor {
	var forms []string
	for _, secret := range secrets {
		const shortest = 4 // shorter ones would blot out ordinary words and numbers
		secret = strings.TrimSpace(secret)
		if len(secret) >= shortest {
			inGo := strconv.Quote(secret)
			inJSON, _ := json.Marshal(secret) // a string cannot fail
			forms = append(forms, secret, inGo[1:len(inGo)-1], string(inJSON[1:len(inJSON)-1]), url.QueryEscape(secret), url.PathEscape(secret))
		}
	}
	slices.Sort(forms)
	return Redactor{slices.Compact(forms)}
}

// Redact returns text with each known secret masked.
func (r Redactor) Redact(text string) string { return r.RedactReply(text, nil) }

// RedactReply is Redact for a reader who has sent the typed texts. It leaves what is only
// quoted from them, as a mask there would confirm a guess.
func (r Redactor) RedactReply(text string, typed []string) string {
	var clean strings.Builder
	masked := 0 // where the last mask ends; a secret that begins within it extends it
	for i := range len(text) {
		end := i
		for _, form := range r.forms {
			if n := quoted(text[i:], form); n > 0 && !isQuotedFrom(typed, text[i:i+n]) {
				end = max(end, i+n)
			}
		}
		switch {
		case i < masked:
		case end > i:
			clean.WriteString(Mask)
		default:
			clean.WriteByte(text[i])
		}
		masked = max(masked, end)
	}
	return clean.String()
}

func isQuotedFrom(typed []string, piece string) bool {
	return slices.ContainsFunc(typed, func(text string) bool {
		return strings.Contains(text, piece) || strings.Contains(strconv.Quote(text), piece)
	})
}

// quoted returns how many bytes at the start of text may be the secret, or 0.
//
// Errors cut long values short, so its beginning counts too. How far the mask then reaches must not
// depend on how much more is right: many secrets begin alike, and the rest could be guessed byte by byte.
func quoted(text, secret string) int {
	const telling = 16
	if strings.HasPrefix(text, secret) {
		return len(secret)
	}
	if len(secret) <= telling || !strings.HasPrefix(text, secret[:telling]) {
		return 0
	}
	end, cut := min(len(text), len(secret)), false
	for _, stop := range []string{"…", "...", `"`, " ", "\n"} {
		rest := text[telling:min(len(text), end+len(stop)-1)]
		if at := strings.Index(rest, stop); at >= 0 && !strings.Contains(secret, stop) {
			end, cut = telling+at, len(stop) > 1
		}
	}
	// Addresses and Java's class names begin as ordinary text does, so they count only before an ellipsis.
	if !cut && (strings.Contains(secret, "://") || strings.HasPrefix(secret, "org.apache.")) {
		return 0
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return end
}
