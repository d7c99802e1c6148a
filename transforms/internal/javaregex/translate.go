package javaregex

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// token matches the pieces of an expression that may need translating, or else one character.
	token = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|\z)|\\[pPx]\{[^}]*\}|\\.|\(\?[a-zA-Z-]+|\{\d+(?:,\d*)?\}|&&|.`)
	// category matches the Unicode categories, which mean the same in both syntaxes.
	category = regexp.MustCompile(`^[CLMNPSZ][a-z]?$`)

	posixClasses = []string{"Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit", "Space"}
)

// translate rewrites what Go spells differently. What Go refuses anyway, it leaves.
func translate(pattern string) (string, error) {
	var out strings.Builder
	classStart := -1 // where the open character class's members start in out
	for _, piece := range token.FindAllString(pattern, -1) {
		inClass := classStart >= 0
		var unsupported string
		switch {
		case strings.HasPrefix(piece, `\Q`):
			piece = strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(piece[2:], `\E`)), "-", `\-`)
		case strings.HasPrefix(piece, `\p{`), strings.HasPrefix(piece, `\P{`):
			piece, unsupported = namedClass(piece, inClass)
		case len(piece) == 2 && piece[0] == '\\' && strings.ContainsAny(piece[1:], "0123456789vC"):
			unsupported = "backreferences, octal escapes, \\v and \\C"
		case inClass && (piece == "[" || piece == "&&"):
			unsupported = "nested and intersected character classes"
		case inClass && piece == "^" && out.Len() == classStart && strings.HasSuffix(out.String(), "["):
			classStart++
		case inClass && piece == "]" && out.Len() > classStart:
			classStart = -1
		case inClass:
		case piece == "[":
			classStart = out.Len() + 1
		case piece == "{":
			unsupported = "braces that are neither escaped nor a count"
		case strings.HasPrefix(piece, "(?") && strings.Trim(piece[2:], "ims-") != "":
			unsupported = "flags other than i, m and s"
		}
		if unsupported != "" {
			return "", fmt.Errorf("at `%s`: %s are not supported", piece, unsupported)
		}
		out.WriteString(piece)
	}
	return out.String(), nil
}

// namedClass translates \p{Name} and \P{Name}.
func namedClass(piece string, inClass bool) (translated, unsupported string) {
	name := piece[3 : len(piece)-1]
	switch {
	case category.MatchString(name):
		return piece, ""
	case !slices.Contains(posixClasses, name):
		return piece, "classes other than POSIX's and Unicode's categories"
	case piece[1] == 'P':
		name = "^" + name
	}
	translated = "[:" + strings.ToLower(name) + ":]"
	if !inClass {
		translated = "[" + translated + "]"
	}
	return translated, ""
}
