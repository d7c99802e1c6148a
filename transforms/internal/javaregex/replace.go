package javaregex

import (
	"errors"
	"fmt"
	"strings"
)

// Replacer returns a function that does Java's Matcher.replaceFirst with this
// replacement. It fails now for what Java would throw at the first match.
func (r *Regex) Replacer(replacement string) (func(string) string, error) {
	var template strings.Builder // in the syntax of regexp.Expand
	for rest := replacement; rest != ""; {
		c := rest[0]
		rest = rest[1:]
		switch {
		case c == '$':
			group, length, err := r.groupAt(rest)
			if err != nil {
				return nil, err
			}
			fmt.Fprintf(&template, "${%d}", group)
			rest = rest[length:]
		case c != '\\':
			template.WriteByte(c)
		case rest == "":
			return nil, errors.New("the backslash at the end escapes nothing")
		default:
			template.WriteString(strings.ReplaceAll(rest[:1], "$", "$$"))
			rest = rest[1:]
		}
	}
	return func(text string) string {
		match := r.first.FindStringSubmatchIndex(text)
		if match == nil {
			return text
		}
		return text[:match[0]] + string(r.first.ExpandString(nil, template.String(), text, match)) + text[match[1]:]
	}, nil
}

// groupAt reads the reference after a dollar sign. A number takes as many digits as still name a group.
func (r *Regex) groupAt(text string) (group, length int, err error) {
	if name, _, closed := strings.Cut(text, "}"); closed && strings.HasPrefix(name, "{") {
		group = r.first.SubexpIndex(name[1:])
		if group < 0 {
			return 0, 0, fmt.Errorf("the expression has no group named %q", name[1:])
		}
		return group, len(name) + 1, nil
	}
	for ; length < len(text) && text[length]-'0' <= 9; length++ {
		longer := group*10 + int(text[length]-'0')
		if longer > r.first.NumSubexp() {
			if length == 0 {
				return 0, 0, fmt.Errorf("the expression has no group %d", longer)
			}
			break
		}
		group = longer
	}
	if length == 0 {
		return 0, 0, errors.New(`a $ needs a group's number or {name} after it; write \$ for the sign itself`)
	}
	return group, length, nil
}
