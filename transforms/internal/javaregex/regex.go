// Package javaregex runs Java's regular expressions on Go's engine, and refuses
// those that the two would read differently.
package javaregex

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

// A Regex is a compiled expression.
type Regex struct {
	first, whole *regexp.Regexp
}

// Compile reads an expression in Java's syntax.
func Compile(pattern string) (*Regex, error) {
	translated, err := translate(pattern)
	if err != nil {
		return nil, err
	}
	var r Regex
	r.first, err = regexp.Compile(translated)
	if err == nil {
		r.whole, err = regexp.Compile(`\A(?:` + translated + `)\z`)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; lookaround, backreferences, atomic groups and possessive quantifiers are not supported", err)
	}
	return &r, nil
}

// Matches reports whether all of text matches.
func (r *Regex) Matches(text string) bool { return r.whole.MatchString(text) }

// CanCapture fails if the groups might hold other text than in Java.
func (r *Regex) CanCapture() error {
	tree, err := syntax.Parse(r.first.String(), syntax.Perl)
	if err == nil && repeatsEmptyGroup(tree) {
		return errors.New("a repeated group that can match nothing, such as (.*)*, is not supported; repeat only once")
	}
	return err
}

// repeatsEmptyGroup finds the loops that Java goes round once more, with an empty match.
func repeatsEmptyGroup(node *syntax.Regexp) bool {
	loops := node.Op == syntax.OpStar || node.Op == syntax.OpPlus || node.Op == syntax.OpRepeat && node.Max != 1
	if loops && node.MaxCap() > 0 {
		if empty, _ := regexp.MatchString(node.Sub[0].String(), ""); empty {
			return true
		}
	}
	return slices.ContainsFunc(node.Sub, repeatsEmptyGroup)
}
