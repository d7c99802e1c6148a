package pgvector

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Stored data depends on these rules, so they may never change.

const (
	maxName = 63 // bytes; PostgreSQL cuts longer names silently
	// unnamedVector is the column of a document's only or default vector.
	unnamedVector = "embedding"
)

var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// identifier returns a name that needs no quotes in SQL, unless it is a keyword.
func identifier(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) {
			return unicode.ToLower(c)
		}
		return '_'
	}, name)
	if name == "" || name[0] >= '0' && name[0] <= '9' {
		name = "_" + name
	}
	if len(name) > maxName {
		suffix := fmt.Sprintf("_%.4x", sha256.Sum256([]byte(name)))
		name = strings.ToValidUTF8(name[:maxName-len(suffix)], "") + suffix
	}
	return name
}

// isName reports whether PostgreSQL takes the name as it is.
func isName(name string) bool {
	return name != "" && len(name) <= maxName && !strings.ContainsRune(name, 0) && strings.ToValidUTF8(name, "") == name
}

// columnName returns the name of a field's column, for a table that has no column of exactly the field's name.
func (t *table) columnName(field string) string {
	name := identifier(field)
	if c := t.byName[name]; name == unnamedVector || slices.Contains(systemColumns, name) || c != nil && c.role != fieldRole {
		return identifier(name + "_")
	}
	return name
}
