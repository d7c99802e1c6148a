package transforms

import (
	"context"
	"strings"

	"vecsink/connector"
	"vecsink/record"
	"vecsink/transforms/internal/javadate"
	"vecsink/transforms/internal/javaregex"
)

const (
	regexKey           = "regex"
	topicFormatKey     = "topic.format"
	timestampFormatKey = "timestamp.format"
)

var regexRouter = plugin{
	Class: javaPackage + "RegexRouter",
	Doc:   "Renames the topics that match a regular expression.",
	Keys: []connector.Key{
		{Name: regexKey, Type: connector.String, Required: true, Doc: "A Java regular expression that must match the whole topic."},
		{Name: replacementKey, Type: connector.String, Required: true, Doc: "The new topic. `$1` and `${name}` stand for groups, and a backslash escapes."},
	},
	New: func(config connector.Config) (connector.Transform, error) {
		return newRegexRouter(config, regexKey, replacementKey)
	},
}

func newRegexRouter(config connector.Config, regexKey, replacementKey string) (*byRegex, error) {
	regex, err := javaregex.Compile(config.String(regexKey))
	if err == nil {
		err = regex.CanCapture()
	}
	if err != nil {
		return nil, connector.Faultf(regexKey, "%v", err)
	}
	replace, err := regex.Replacer(config.String(replacementKey))
	if err != nil {
		return nil, connector.Faultf(replacementKey, "%v", err)
	}
	return &byRegex{textCache[string]{compute: func(topic, _ string) string {
		if regex.Matches(topic) {
			return replace(topic)
		}
		return topic
	}}}, nil
}

var timestampRouter = plugin{
	Class: javaPackage + "TimestampRouter",
	Doc:   "Puts the record's timestamp into its topic. A record without one is a bad record.",
	Keys: []connector.Key{
		{Name: topicFormatKey, Type: connector.String, Default: "${topic}-${timestamp}", Doc: "The new topic, with `${topic}` and `${timestamp}` filled in."},
		{Name: timestampFormatKey, Type: connector.String, Default: "yyyyMMdd", Doc: "A `SimpleDateFormat` pattern, in UTC and English."},
	},
	New: func(config connector.Config) (connector.Transform, error) {
		format, err := javadate.Compile(config.String(timestampFormatKey))
		if err != nil {
			return nil, connector.Faultf(timestampFormatKey, "%v", err)
		}
		template := config.String(topicFormatKey)
		return &byTimestamp{format: format, topics: textCache[string]{compute: func(topic, stamp string) string {
			return strings.ReplaceAll(strings.ReplaceAll(template, "${topic}", topic), "${timestamp}", stamp)
		}}}, nil
	},
}

type byRegex struct{ topics textCache[string] }

func (t *byRegex) Apply(_ context.Context, r *record.Record) (bool, error) {
	r.Topic = t.topics.get(r.Topic, "")
	return true, nil
}

type byTimestamp struct {
	format *javadate.Pattern
	topics textCache[string]
	stamp  []byte // scratch
}

func (t *byTimestamp) Apply(_ context.Context, r *record.Record) (bool, error) {
	if r.Timestamp.IsZero() {
		return false, errNoTimestamp
	}
	t.stamp = t.format.Append(t.stamp[:0], r.Timestamp)
	r.Topic = t.topics.get(r.Topic, record.Alias(t.stamp)) // the cache keeps only copies
	return true, nil
}

// KeepsColumns reports whether each row passes, with its columns as they are.
func (*byRegex) KeepsColumns() bool { return true }
