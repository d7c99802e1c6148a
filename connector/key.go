package connector

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Type is a key's type, under Connect's name for it.
type Type string

// The types of key. The value of a Password is never shown.
const (
	Boolean   Type = "BOOLEAN"
	String    Type = "STRING"
	Int       Type = "INT"
	Long      Type = "LONG"
	List      Type = "LIST"
	ClassName Type = "CLASS"
	Password  Type = "PASSWORD"
)

// A Key declares one setting. Parsing, validation and the reference docs all come from it.
type Key struct {
	Name     string
	Type     Type
	Default  string
	Required bool
	Doc      string

	// Choices lists the allowed values. Letter case does not matter.
	Choices []string
	// Check tests a non-empty value that has the right type. For a Password, its error must not quote the value.
	Check func(value string) error
	// Address marks a key that says where secrets are sent. An update that changes it must
	// give the secrets again, so that nobody can send a stored one to another server.
	Address bool
	// Prominent marks a key that most users set. The REST API gives it the importance HIGH.
	Prominent bool

	// Affects says what the key decides about stored objects. Unset, a sink's key, a Password
	// and an Address have no effect. An ID strategy's key is [OnIDs], and any other plugin's [OnContent].
	Affects Effect
	// Effective returns the value in force, for a key whose default depends on others. With it,
	// spelling that default out counts as no change. It may be nil.
	Effective func(Config) string
	// ListsTopics marks a List whose effect is only on the topics in it, so that a new topic may be added.
	ListsTopics bool
}

// Between returns a Check for an Int or Long from low to high.
func Between(low, high int64) func(string) error {
	return func(value string) error {
		if n, _ := strconv.ParseInt(value, 10, 64); n < low || n > high {
			return fmt.Errorf("%d is out of range: use %d to %d", n, low, high)
		}
		return nil
	}
}

// parse returns the value in its canonical spelling. An empty one stands for the
// default, except in text, where it is a value like any other.
func (k Key) parse(value string) (string, error) {
	value = strings.TrimSpace(value)
	if value == "" {
		switch {
		case k.Required:
			return "", errors.New("a value is required")
		case k.Type == String && k.Choices == nil, k.Type == List, k.Type == Password:
			return "", nil
		default:
			return k.Default, nil
		}
	}
	choices := k.Choices
	switch k.Type {
	case Boolean:
		choices = []string{"true", "false"}
	case Int, Long:
		bits := map[Type]int{Int: 32, Long: 64}[k.Type]
		if _, err := strconv.ParseInt(value, 10, bits); err != nil {
			return "", fmt.Errorf("%q is not a whole number that fits %d bits", value, bits)
		}
	}
	if choices != nil {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, value) })
		if i < 0 {
			return "", fmt.Errorf("%q is not one of: %s", value, strings.Join(choices, ", "))
		}
		value = choices[i]
	}
	if k.Check != nil {
		return value, k.Check(value)
	}
	return value, nil
}
