package transforms

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/converters"
	"vecsink/internal/config/configparser"
	"vecsink/record"
)

// An example is one record through one class. The examples run twice: here against
// our plugins, and in the full tests against Java's classes.
type example struct {
	name   string
	class  string // a simple name; one that ends in $ runs as $Value and, with the parts swapped, as $Key
	config string // pairs of key=value, with " | " between them

	topic       string // defaultTopic if empty
	key         string // JSON; defaultKey if empty
	value       string // JSON
	headers     [][2]string
	noTimestamp bool

	// want is the outcome as the method outcome writes it. After "error: " and "invalid: "
	// comes a part of the message.
	want string
	// java is set where we differ on purpose, and is Java's outcome.
	java string
	// jar names the Debezium release to compare with.
	jar string
	// untyped compares values without their schemas, for a class that gives none where Java guesses them.
	untyped bool

	swapped bool
}

const (
	defaultTopic = "shop.orders"
	defaultKey   = `"k"`
	partition    = 3
	offset       = 42
)

var recordTime = time.Date(2024, 12, 30, 13, 4, 5, 67e6, time.UTC)

func allExamples() []example {
	var all []example
	for _, e := range slices.Concat(castExamples, fieldExamples, pathExamples, timeExamples, headerExamples, routingExamples, debeziumExamples, mongoExamples, outboxExamples) {
		e.topic, e.key = cmp.Or(e.topic, defaultTopic), cmp.Or(e.key, defaultKey)
		if strings.HasSuffix(e.class, "$") {
			asKey := e
			asKey.class, asKey.key, asKey.value, asKey.swapped = e.class+"Key", e.value, e.key, true
			e.class += "Value"
			all = append(all, asKey)
		}
		all = append(all, e)
	}
	return all
}

func (e *example) title() string { return e.class + "/" + e.name }

func settings(config string) map[string]string {
	values := map[string]string{}
	for line := range strings.SplitSeq(config, " | ") {
		if key, value, ok := strings.Cut(line, "="); ok {
			values[key] = value
		}
	}
	return values
}

// A result is what became of a record, with its parts rendered.
type result struct {
	Verdict    string // "error", "invalid", "dropped" or a predicate's answer; empty if a record came out
	Message    string
	Topic      string
	Key, Value string
	Headers    []string
}

// outcome writes the value, then whatever else is not as most examples leave it.
func (e *example) outcome(r result) string {
	if r.Verdict != "" {
		return r.Verdict
	}
	if e.swapped {
		r.Key, r.Value = r.Value, r.Key
	}
	text := r.Value
	if r.Key != defaultKey {
		text += " key=" + r.Key
	}
	if r.Topic != e.topic {
		text += " topic=" + r.Topic
	}
	if len(r.Headers) > 0 {
		text += " headers=" + strings.Join(r.Headers, ",")
	}
	return text
}

func (e *example) record(t testing.TB) *record.Record {
	t.Helper()
	origin := &record.Message{Topic: e.topic, Partition: partition, Offset: offset}
	if !e.noTimestamp {
		origin.Timestamp = recordTime
	}
	for _, h := range e.headers {
		origin.Headers = append(origin.Headers, record.Header{Key: h[0], Value: record.Bytes([]byte(h[1]))})
	}
	return &record.Record{
		Origin: origin, Topic: e.topic, Timestamp: origin.Timestamp, Headers: origin.Headers,
		Key: fromJSON(t, e.key), Value: fromJSON(t, e.value),
	}
}

func fromJSON(t testing.TB, text string) record.Value {
	t.Helper()
	converter, err := connector.New(converters.JSON, nil)
	require.NoError(t, err)
	v, err := converter.Convert(context.Background(), &record.Message{Value: []byte(text)}, connector.ValuePart)
	require.NoError(t, err)
	return v
}

func (e *example) run(t *testing.T) result {
	t.Helper()
	r := e.record(t)
	if found, err := configparser.Find(Predicates(), e.class); err == nil {
		predicate, err := connector.New(found, settings(e.config))
		if err != nil {
			return result{Verdict: "invalid", Message: err.Error()}
		}
		return result{Verdict: fmt.Sprint(predicate.Test(r))}
	}
	found, err := configparser.Find(All(), e.class)
	require.NoError(t, err)
	transform, err := connector.New(found, settings(e.config))
	if err != nil {
		return result{Verdict: "invalid", Message: err.Error()}
	}
	first := e.apply(t, transform, r)
	assert.Equal(t, first, e.apply(t, transform, e.record(t)), "the second record, which meets warm caches")
	assert.Equal(t, renderHeaders(e.record(t).Headers), renderHeaders(r.Origin.Headers), "the origin's headers")
	return first
}

func (e *example) apply(t *testing.T, transform connector.Transform, r *record.Record) result {
	t.Helper()
	switch keep, err := transform.Apply(t.Context(), r); {
	case err != nil:
		return result{Verdict: "error", Message: err.Error()}
	case !keep:
		return result{Verdict: "dropped"}
	default:
		if e.untyped {
			r.Key, r.Value = withoutSchemas(r.Key), withoutSchemas(r.Value)
			for i := len(e.headers); i < len(r.Headers); i++ {
				r.Headers[i].Value = withoutSchemas(r.Headers[i].Value)
			}
		}
		return result{Topic: r.Topic, Key: renderPart(r.Key), Value: renderPart(r.Value), Headers: renderHeaders(r.Headers)}
	}
}

// wanted splits want into the outcome and the part of the message, if it has one.
func (e *example) wanted() (outcome, message string) {
	if verdict, message, _ := strings.Cut(e.want, ": "); verdict == "error" || verdict == "invalid" {
		return verdict, message
	}
	return e.want, ""
}

func TestExamples(t *testing.T) {
	for _, e := range allExamples() {
		t.Run(e.title(), func(t *testing.T) {
			got := e.run(t)
			outcome, message := e.wanted()
			assert.Equal(t, outcome, e.outcome(got), got.Message)
			assert.Contains(t, got.Message, message)
			assert.NotEqual(t, outcome, e.java, "java is only for differences")
		})
	}
}

func TestEveryClassHasAnExampleThatAgreesWithJava(t *testing.T) {
	agreeing := map[string]bool{}
	for _, e := range allExamples() {
		if _, message := e.wanted(); e.java == "" && message == "" {
			agreeing[e.class] = true
		}
	}
	for class := range javaClasses() {
		assert.True(t, agreeing[class], class)
	}
}

// javaClasses gives the full name of each plugin that Java has too, by its simple one.
func javaClasses() map[string]string {
	classes := map[string]string{}
	for _, p := range All() {
		classes[configparser.SimpleName(p.Class)] = p.Class
	}
	for _, p := range Predicates() {
		classes[configparser.SimpleName(p.Class)] = p.Class
	}
	maps.DeleteFunc(classes, func(_, class string) bool { return strings.HasPrefix(class, "vecsink.") })
	return classes
}

// chain builds transforms from pairs of a class and its config.
func chain(t testing.TB, classesAndConfigs ...string) func(*record.Record) (bool, error) {
	t.Helper()
	var steps []connector.Transform
	for pair := range slices.Chunk(classesAndConfigs, 2) {
		found, err := configparser.Find(All(), pair[0])
		require.NoError(t, err)
		step, err := connector.New(found, settings(pair[1]))
		require.NoError(t, err)
		steps = append(steps, step)
	}
	return func(r *record.Record) (bool, error) {
		for _, step := range steps {
			if keep, err := step.Apply(context.Background(), r); !keep || err != nil {
				return false, err
			}
		}
		return true, nil
	}
}

func recordOf(t testing.TB, key, value string) *record.Record {
	t.Helper()
	return (&example{topic: defaultTopic, key: key, value: value}).record(t)
}
