package steps

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"vecsink/internal/config/secrets"
	"vecsink/record"
)

// credentials are what a call logs in with, longest first. A service that echoes them would
// put them into records, and so into the store and into the output of try.
type credentials []string

// Other headers, such as a tenant's name, may well be part of an answer.
var credentialHeader = regexp.MustCompile(`(?i)auth|key|token|secret|passw|cookie|credential|signature`)

func credentialsOf(url string, headers http.Header) credentials {
	const shortest = 8 // a shorter one may be a word of the answer
	var byName secrets.Finder
	found := byName.Secrets(map[string]string{urlKey: url})
	for name := range headers {
		if !credentialHeader.MatchString(name) {
			continue
		}
		for word := range strings.FieldsSeq(headers.Get(name)) { // a token after its scheme, or each cookie
			found = append(found, byName.Secrets(map[string]string{"secret": strings.TrimSuffix(word, ";")})...)
		}
	}
	found = slices.DeleteFunc(found, func(secret string) bool { return len(secret) < shortest })
	slices.SortFunc(found, func(a, b string) int { return len(b) - len(a) })
	return found
}

// hide masks them in an answer, in place. Text that the request brought is the record's own, and stays.
func (c credentials) hide(answer record.Value, request []byte) record.Value {
	if len(c) == 0 || answer.IsPacked() {
		return answer
	}
	switch answer.Kind() {
	case record.KindString:
		return record.String(c.hideInText(answer.Str(), request))
	case record.KindList:
		items := answer.Items()
		for i := range items {
			items[i] = c.hide(items[i], request)
		}
	case record.KindStruct:
		fields := answer.Fields()
		for i, f := range fields {
			fields[i] = record.Field{Name: c.hideInText(f.Name, request), Value: c.hide(f.Value, request)}
		}
	default:
	}
	return answer
}

func (c credentials) hideInText(text string, request []byte) string {
	for _, secret := range c {
		if strings.Contains(text, secret) && !bytes.Contains(request, []byte(secret)) {
			text = strings.ReplaceAll(text, secret, secrets.Mask)
		}
	}
	return text
}
