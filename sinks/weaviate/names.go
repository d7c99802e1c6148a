package weaviate

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// Stored data depends on these rules, so they may never change.

// The longest names that Weaviate takes.
const (
	maxCollectionName = 255
	maxPropertyName   = 231
)

var (
	tenantName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	vectorName = regexp.MustCompile(`^[_A-Za-z][_0-9A-Za-z]{0,229}$`)
)

// identifier keeps ASCII letters and digits, and turns other ASCII characters into underscores. It writes
// other characters as their code points, so that names in other scripts stay distinct.
func identifier(name string) string {
	var b strings.Builder
	for _, c := range name {
		switch {
		case c > unicode.MaxASCII:
			fmt.Fprintf(&b, "_u%04x", c)
		case unicode.IsLetter(c) || unicode.IsDigit(c):
			b.WriteRune(c)
		default:
			b.WriteByte('_')
		}
	}
	return b.String()
}

func collectionName(name string) string {
	name = identifier(name)
	if name == "" || !unicode.IsLetter(rune(name[0])) {
		return "C_" + name
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

// maxNames bounds the caches that are keyed by collection.
const maxNames = 10_000

// collectionNames caches collectionName, which would otherwise allocate for every document.
type collectionNames struct {
	mu      sync.Mutex
	spelled map[string]string
}

func (n *collectionNames) spell(name string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	spelled, known := n.spelled[name]
	if known {
		return spelled
	}
	if n.spelled == nil || len(n.spelled) >= maxNames {
		n.spelled = map[string]string{}
	}
	spelled = collectionName(name)
	n.spelled[strings.Clone(name)] = spelled
	return spelled
}

func nestedPropertyName(field string) string {
	name := identifier(field)
	if name == "" || unicode.IsDigit(rune(name[0])) {
		return "_" + name
	}
	return name
}

func propertyName(field string) string {
	name := nestedPropertyName(field)
	name = strings.ToLower(name[:1]) + name[1:]
	if name == "id" || name == "_id" || name == "_additional" {
		return name + "_"
	}
	return name
}
