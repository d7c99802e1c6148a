// Package jaas reads the value of sasl.jaas.config as Kafka's Java clients do.
package jaas

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Login is one login module with its options.
type Login struct {
	Module  string
	Options map[string]string
}

var flags = []string{"required", "requisite", "sufficient", "optional"}

// Parse reads `<module> <flag> name="value" ...;`. Its errors quote none of the text,
// as a misplaced quote makes any part of it a piece of the password.
func Parse(text string) (Login, error) {
	s := scanner{text}
	module, flag := s.next(), s.next()
	if module.kind != word {
		return Login{}, errors.New(`it must have the form: <login module> required name="value" ...;`)
	}
	if flag.kind != word || !slices.Contains(flags, strings.ToLower(flag.text)) {
		return Login{}, errors.New("the login module must be followed by one of: " + strings.Join(flags, ", "))
	}
	login := Login{Module: module.text, Options: map[string]string{}}
	for count := 1; ; count++ {
		switch name := s.next(); name.kind {
		case end:
			return Login{}, errors.New("it must end in a semicolon, with every quote closed")
		case semicolon:
			if s.next().kind != end {
				return Login{}, errors.New("nothing may follow the semicolon: a client has one login module")
			}
			return login, nil
		default:
			sign, value := s.next(), s.next()
			if name.kind != word || sign.kind != equals || value.kind != word {
				return Login{}, fmt.Errorf(`option %d is not of the form name="value"`, count)
			}
			login.Options[name.text] = value.text
		}
	}
}

// Quote returns the value as Parse reads it back.
func Quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(value) + `"`
}
