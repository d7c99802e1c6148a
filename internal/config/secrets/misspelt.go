package secrets

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// secretEndings are how the names of secret keys end, without separators.
	secretEndings = []string{
		"password", "passphrase", "secret", "credentials", "token", "apikey", "accesskey", "privatekey", "keystorekey", "jaasconfig",
		"userinfo", "authorization", "weaviateheaders", "embeddingheaders", "httpheaders", "requestheaders",
	}
	// shortForSecret matches a name that was cut short or made up, such as weaviate.key.
	shortForSecret = regexp.MustCompile(`(?i)[._-](key|pass|pwd)$`)
	separators     = strings.NewReplacer(".", "", "_", "", "-", "", " ", "")
)

func squeeze(name string) string { return separators.Replace(strings.ToLower(name)) }

// resemblesSecret reports whether an undeclared key may be a mistyped secret one.
func (f Finder) resemblesSecret(name string) bool {
	squeezed := squeeze(name)
	return shortForSecret.MatchString(name) || slices.ContainsFunc(f.endings, func(ending string) bool { return endsNearly(squeezed, ending) })
}

// endsNearly allows one typo, or two in a long ending. Two swapped letters count as one typo.
func endsNearly(name, ending string) bool {
	slips := 1
	if len(ending) >= 8 {
		slips = 2
	}
	for length := max(1, len(ending)-slips); length <= min(len(name), len(ending)+slips); length++ {
		tail := name[len(name)-length:]
		distance := levenshtein.ComputeDistance(tail, ending)
		if distance <= slips || distance == 2 && sameLetters(tail, ending) {
			return true
		}
	}
	return false
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
