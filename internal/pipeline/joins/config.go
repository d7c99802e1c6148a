package joins

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/topicname"
)

// ListKey is the connector's key that lists its joins.
const ListKey = "joins"

// TopicKey is the key, under a join's prefix, that names its topic.
const TopicKey = "topic"

const (
	onKey     = "on"
	manyKey   = "many"
	parentKey = "parent"
	fieldsKey = "fields"
	orderKey  = "order"
	limitKey  = "limit"
)

// Keys declares what each join has under its prefix.
var Keys = []connector.Key{
	{Name: TopicKey, Type: connector.String, Required: true, Check: topicname.Check, Affects: connector.OnContent, Doc: "The topic with the rows to join. Each record's key names its row."},
	{
		Name: onKey, Type: connector.List, Required: true, Affects: connector.OnContent,
		Doc: "`field=field` pairs, which must all match. The left field is the document's, or the parent's. The right one is the joined row's.",
	},
	{Name: manyKey, Type: connector.Boolean, Default: "false", Affects: connector.OnContent, Doc: "Whether the result is a list of all matching rows. Otherwise it is one row, or null."},
	{Name: parentKey, Type: connector.String, Affects: connector.OnContent, Doc: "An earlier join, whose rows get the result. Unset, the document gets it."},
	{Name: fieldsKey, Type: connector.List, Affects: connector.OnContent, Doc: "The joined row's fields to keep. A change to any other field rewrites nothing. Unset, all are kept."},
	{Name: orderKey, Type: connector.List, Affects: connector.OnContent, Doc: "The fields to sort matching rows by, each with an optional `asc` or `desc`. Nulls come last, and the rows' keys break ties."},
	{Name: limitKey, Type: connector.Int, Check: connector.Between(1, math.MaxInt32), Affects: connector.OnContent, Doc: "With `many=true`, the maximum length of the list. Unset, there is no limit."},
	{Name: "key.converter", Type: connector.ClassName, Doc: "Reads the topic's keys, with its options under this key. Unset, the connector's converter does."},
	{Name: "value.converter", Type: connector.ClassName, Doc: "Reads the topic's values, with its options under this key. Unset, the connector's converter does."},
}

// Prefix returns what the keys of a join begin with.
func Prefix(name string) string { return ListKey + "." + name + "." }

// A Config is a connector's joins.
type Config struct {
	// Main is the topic whose rows become documents.
	Main string
	// Joins has each join after its parent.
	Joins []*Join

	roots []*Join // those without a parent
	// fingerprint changes with anything that decides the state's links or a document's joined rows.
	fingerprint string
}

// A Join adds one field, which has its name, to the main rows or to the rows of another join.
// Its exported fields make up the config's fingerprint, which is stored.
type Join struct {
	Name        string    `json:"name"`
	Topic       string    `json:"topic"`
	ParentName  string    `json:"parent,omitempty"`
	ParentOn    []string  `json:"parent_on"`
	On          []string  `json:"on"`
	Many        bool      `json:"many,omitempty"`
	Fields      []string  `json:"fields,omitempty"`
	Order       []SortKey `json:"order,omitempty"`
	Limit       int       `json:"limit,omitempty"`
	parent      *Join     // nil for a join on the main rows
	parentTopic string
	children    []*Join
}

// A SortKey is one of the fields that a join's rows are sorted by.
type SortKey struct {
	Field      string `json:"field"`
	Descending bool   `json:"descending,omitempty"`
}

var validName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Parse reads the joins with these names from p, which collects the faults.
func Parse(p *configparser.Parser, main string, names []string) *Config {
	c := &Config{Main: main}
	for _, name := range names {
		if !validName.MatchString(name) {
			p.Fail(ListKey, fmt.Errorf("%q becomes a field's name, so it must be letters, digits and underscores, and not start with a digit", name))
			continue
		}
		c.parseJoin(p, name)
	}
	text, _ := json.Marshal(c.Joins) // it has only text, numbers and flags
	c.fingerprint = fmt.Sprintf("%.8x", sha256.Sum256(append(text, main...)))
	return c
}

func (c *Config) parseJoin(p *configparser.Parser, name string) {
	prefix := Prefix(name)
	own := p.Section(prefix, Keys)
	j := &Join{
		Name: name, Topic: own.String(TopicKey), ParentName: own.String(parentKey), parentTopic: c.Main,
		Many: own.Bool(manyKey), Fields: slices.Compact(slices.Sorted(slices.Values(own.List(fieldsKey)))), Limit: own.Int(limitKey),
	}
	p.Fail(prefix+onKey, j.parseOn(own.List(onKey)))
	p.Fail(prefix+orderKey, j.parseOrder(own.List(orderKey)))
	if j.Topic != "" && j.Topic == c.Main {
		p.Fail(prefix+TopicKey, errors.New("the connector's own topic cannot be joined to itself; copy it to another topic, and join that"))
	}
	if own.Has(limitKey) && !j.Many {
		p.Fail(prefix+limitKey, fmt.Errorf("only a list has a limit; set %s=true, or remove this key", prefix+manyKey))
	}
	j.parent = c.named(j.ParentName)
	switch {
	case j.ParentName == "":
		c.roots = append(c.roots, j)
	case j.parent == nil:
		p.Fail(prefix+parentKey, fmt.Errorf("%q must be listed before %q in %s", j.ParentName, name, ListKey))
	default:
		j.parentTopic = j.parent.Topic
		j.parent.children = append(j.parent.children, j)
	}
	c.Joins = append(c.Joins, j)
}

func (j *Join) parseOn(pairs []string) error {
	for _, pair := range pairs {
		left, right, _ := strings.Cut(pair, "=")
		left, right = strings.TrimSpace(left), strings.TrimSpace(right)
		if left == "" || right == "" || strings.Contains(right, "=") {
			return fmt.Errorf("%q is not a pair such as brand_id=id, with the document's field first", pair)
		}
		j.ParentOn, j.On = append(j.ParentOn, left), append(j.On, right)
	}
	if j.On == nil {
		return errors.New("name the fields that must match, such as brand_id=id")
	}
	return nil
}

func (j *Join) parseOrder(items []string) error {
	for _, item := range items {
		field, direction, _ := strings.Cut(item, " ")
		direction = strings.ToLower(strings.TrimSpace(direction))
		if direction != "" && direction != "asc" && direction != "desc" {
			return fmt.Errorf("%q is not a field with an optional asc or desc", item)
		}
		j.Order = append(j.Order, SortKey{field, direction == "desc"})
	}
	return nil
}

// named returns nil if there is no such join.
func (c *Config) named(name string) *Join {
	for _, j := range c.Joins {
		if j.Name == name {
			return j
		}
	}
	return nil
}

// IsJoined reports whether a join reads the topic. The config may be nil.
func (c *Config) IsJoined(topic string) bool {
	return c != nil && slices.ContainsFunc(c.Joins, func(j *Join) bool { return j.Topic == topic })
}
