package connector

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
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
	// Check tests a non-empty value that has the right type. A Password's must not quote it.
	Check func(value string) error
	// Address marks a key that says where secrets are sent. While it changes,
	// a masked secret does not stand for the stored one.
	Address bool
	// Prominent marks a key that most users set.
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

// A Fault is what is wrong with one key.
type Fault struct {
	Key     string
	Message string
}

func (f *Fault) Error() string { return f.Key + ": " + f.Message }

// Faultf returns a [Fault] for the key.
func Faultf(key, format string, args ...any) error {
	return &Fault{Key: key, Message: fmt.Sprintf(format, args...)}
}

// A Config holds checked values for a list of keys, with their defaults filled in.
// Asking it for a key that was not declared is a bug, and panics.
type Config struct {
	values, given map[string]string

	// Prefix is what stands before the keys' names, such as "transforms.clean.".
	Prefix string
	Host   *Host
}

// String returns the key's value, or "" if it has none.
func (c Config) String(key string) string {
	value, ok := c.values[key]
	if !ok {
		panic("config key " + key + " is not declared")
	}
	return value
}

// Has reports whether the key has a value, from the user or by default.
func (c Config) Has(key string) bool { return c.String(key) != "" }

// Given reports whether the user set a key, by its full name. The key may be anybody's.
func (c Config) Given(name string) bool { return c.GivenAs(name) != "" }

// GivenAs returns what the user set such a key to, unchecked.
func (c Config) GivenAs(name string) string { return strings.TrimSpace(c.given[name]) }

// Bool returns a Boolean's value.
func (c Config) Bool(key string) bool { return c.String(key) == "true" }

// Int returns an Int's or Long's value, or 0 if it has none.
func (c Config) Int(key string) int {
	n, _ := strconv.Atoi(c.String(key))
	return n
}

// Duration returns the value of a key that holds milliseconds, or 0 if it has none.
func (c Config) Duration(key string) time.Duration {
	return time.Duration(c.Int(key)) * time.Millisecond
}

// List returns a comma-separated value's items.
func (c Config) List(key string) []string { return SplitList(c.String(key)) }

// SplitList returns the trimmed, non-empty items of a comma-separated value.
func SplitList(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}
