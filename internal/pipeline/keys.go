package pipeline

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode"

	"vecsink/connector"
	"vecsink/internal/kafka/topicname"
)

// The keys that mean the same for every sink.
const (
	NameKey              = "name"
	ClassKey             = "connector.class"
	DeadLetterTopicKey   = "errors.deadletterqueue.topic.name"
	TopicsKey            = "topics"
	TasksMaxKey          = "tasks.max"
	AcceptKey            = "accept.changes"
	LostRecordsKey       = "lost.records.policy"
	ConnectionRetriesKey = "max.connection.retries"
	TimeoutRetriesKey    = "max.timeout.retries"

	topicsRegexKey    = "topics.regex"
	keyConverterKey   = "key.converter"
	valueConverterKey = "value.converter"
	transformsKey     = "transforms"
	predicatesKey     = "predicates"

	collectionKey     = "collection.mapping"
	collectionMapKey  = "collection.topic.map"
	idStrategyKey     = "document.id.strategy"
	vectorStrategyKey = "vector.strategy"
	deleteKey         = "delete.enabled"
	tenantFieldKey    = "tenant.field"
	tenantHeaderKey   = "tenant.header"
	tenantMappingKey  = "tenant.mapping"
	optionalFieldsKey = "optional.fields"

	batchSizeKey        = "batch.size"
	batchBytesKey       = "batch.bytes"
	poolSizeKey         = "pool.size"
	inFlightBytesKey    = "max.in.flight.bytes"
	writeTimeoutKey     = "write.timeout.ms"
	lateWindowKey       = "late.write.window.ms"
	retryIntervalKey    = "retry.interval"
	awaitTerminationKey = "await.termination.ms"

	toleranceKey      = "errors.tolerance"
	retryDelayMaxKey  = "errors.retry.delay.max.ms"
	logEnableKey      = "errors.log.enable"
	logMessagesKey    = "errors.log.include.messages"
	deadReplicasKey   = "errors.deadletterqueue.topic.replication.factor"
	contextHeadersKey = "errors.deadletterqueue.context.headers.enable"
)

// MaxTasks is the limit on tasks.max.
const MaxTasks = 1000

var (
	positive    = connector.Between(1, math.MaxInt32)
	notNegative = connector.Between(0, math.MaxInt32)
)

// A KeyGroup is a titled part of the reference.
type KeyGroup struct {
	Title string
	Keys  []connector.Key
}

// KeyGroups declares the keys that every connector has.
var KeyGroups = []KeyGroup{
	{"Connector", []connector.Key{
		{Name: NameKey, Type: connector.String, Required: true, Prominent: true, Check: checkName, Doc: "The connector's name. Its consumer group is `connect-<name>`."},
		{Name: ClassKey, Type: connector.String, Required: true, Prominent: true, Address: true, Doc: "The sink's class."},
		{Name: TasksMaxKey, Type: connector.Int, Default: "1", Prominent: true, Check: connector.Between(1, MaxTasks), Doc: "Tasks that share the partitions. Each converts records on one core."},
		{Name: TopicsKey, Type: connector.List, Prominent: true, Check: checkTopics, Doc: "Topics to read. One that does not exist yet is picked up when it does."},
		{Name: topicsRegexKey, Type: connector.String, Prominent: true, Doc: "Instead of `topics`: a pattern, in RE2 syntax, for whole topic names. New topics are picked up. Kafka's and the worker's own topics never match."},
		{Name: keyConverterKey, Type: connector.ClassName, Doc: "Reads keys. Unset, the worker's converter is used, with the worker's options."},
		{Name: valueConverterKey, Type: connector.ClassName, Prominent: true, Doc: "Reads values. Unset, the worker's converter is used, with the worker's options."},
		{Name: transformsKey, Type: connector.List, Doc: "Names of transforms, applied in order. Each is set up under `transforms.<name>.`."},
		{Name: predicatesKey, Type: connector.List, Doc: "Names of predicates. Each is set up under `predicates.<name>.`."},
	}},
	{"Objects", []connector.Key{
		{Name: collectionKey, Type: connector.String, Default: topicVariable, Prominent: true, Check: checkTemplate, Doc: "The collection to write to. `${topic}` stands for the record's topic."},
		{Name: collectionMapKey, Type: connector.List, Doc: "`topic:collection` pairs, which win over `collection.mapping`."},
		{Name: idStrategyKey, Type: connector.ClassName, Default: "NoIdStrategy", Prominent: true, Doc: "How a record's object ID is made."},
		{Name: vectorStrategyKey, Type: connector.ClassName, Default: "NoVectorStrategy", Prominent: true, Doc: "Where a record's vector comes from."},
		{Name: deleteKey, Type: connector.Boolean, Affects: connector.OnDeletes, Default: "false", Prominent: true, Doc: "Whether a tombstone deletes its object; needs `KafkaIdStrategy`. Otherwise tombstones are skipped and counted."},
		{Name: tenantFieldKey, Type: connector.String, Affects: connector.OnTenants, Doc: "The field that names a record's tenant. For a delete it is read from the change event's `before` row, or else from the key."},
		{Name: tenantHeaderKey, Type: connector.String, Affects: connector.OnTenants, Doc: "The header that names a record's tenant."},
		{Name: tenantMappingKey, Type: connector.String, Affects: connector.OnTenants, Check: checkTemplate, Doc: "The tenant to write to. `${topic}` stands for the record's topic."},
		{Name: AcceptKey, Type: connector.List, Doc: "Codes from refusals, each of which allows one change or loss that stored objects do not follow. A code works once, and may stay in the config. See [docs/guides/changes.md](docs/guides/changes.md)."},
		{
			Name: optionalFieldsKey, Type: connector.List,
			Doc: "Fields that embedding, vectors or a step read, and that some records lack, as where topics differ. Any other field that a schema lacks makes a bad record. So does a text field to embed that plain JSON leaves out while it has other prose.",
		},
	}},
	{"Batches and retries", []connector.Key{
		{Name: batchSizeKey, Type: connector.Int, Default: "4000", Check: positive, Doc: "The maximum number of records in a batch. Batches grow towards this while the store answers quickly, and never wait to fill up."},
		{Name: batchBytesKey, Type: connector.Int, Default: "4194304", Check: positive, Doc: "The maximum bytes of records in a batch. A larger record goes alone."},
		{Name: poolSizeKey, Type: connector.Int, Default: "4", Check: connector.Between(1, 256), Doc: "Batches in flight for each task, and as many again of long texts that are being embedded. Order is kept for each ID."},
		{Name: inFlightBytesKey, Type: connector.Int, Default: "16777216", Check: positive, Doc: "Bytes of records that a task holds between converting and storing them. At this limit it stops fetching."},
		{Name: writeTimeoutKey, Type: connector.Int, Default: "120000", Check: positive, Doc: "Time for one call to the store. After a timeout the batch is retried in smaller parts."},
		{Name: ConnectionRetriesKey, Type: connector.Int, Check: notNegative, Doc: "Retries of an unavailable service before the task fails. Unset, there is no limit."},
		{Name: TimeoutRetriesKey, Type: connector.Int, Check: notNegative, Doc: "Retries after timeouts before the task fails. Unset, there is no limit."},
		{Name: retryIntervalKey, Type: connector.Int, Check: notNegative, Doc: "Milliseconds between retries. Unset, the wait grows from 100 ms to `errors.retry.delay.max.ms`."},
		{Name: retryDelayMaxKey, Type: connector.Int, Default: "5000", Check: notNegative, Doc: "The maximum wait between retries."},
		{Name: awaitTerminationKey, Type: connector.Int, Default: "10000", Check: notNegative, Doc: "Time to finish writes when a task stops or gives up its partitions."},
	}},
	rowKeys,
	joinKeys,
	{"Late writes and lost records", []connector.Key{
		{Name: lateWindowKey, Type: connector.Int, Check: positive, Doc: "How long the store may still apply a write that was given up on, or whose worker died. Newer changes are written at once, and again after this time. Unset: twice the consumer's `session.timeout.ms`, so 20 s."},
		{Name: LostRecordsKey, Type: connector.String, Default: "fail", Choices: []string{"fail", "continue"}, Doc: "What a task does when records were removed from the topic before it read them, as by retention. `continue` logs and counts the gap."},
	}},
	{"Bad records", []connector.Key{
		{Name: toleranceKey, Type: connector.String, Default: "none", Choices: []string{"none", "all"}, Prominent: true, Doc: "`none` fails the task at a bad record; `all` skips it."},
		{Name: DeadLetterTopicKey, Type: connector.String, Check: topicname.Check, Doc: "The topic that gets a copy of each bad record. It is created if missing."},
		{Name: deadReplicasKey, Type: connector.Int, Check: connector.Between(-1, math.MaxInt16), Doc: "Replicas of that topic, if it is created. Unset: 3, or the number of brokers if that is less."},
		{Name: contextHeadersKey, Type: connector.Boolean, Default: "false", Doc: "Whether dead letters get Connect's `__connect.errors.*` headers, which say where they came from and why."},
		{Name: logEnableKey, Type: connector.Boolean, Default: "false", Doc: "Whether every skipped record is logged. Otherwise one a second is."},
		{Name: logMessagesKey, Type: connector.Boolean, Default: "false", Doc: "Whether that log line holds the record's key and value."},
	}},
	{"Accepted from Connect configs, with no effect", []connector.Key{
		{Name: "errors.retry.timeout", Type: connector.Long, Doc: "Transient errors are always retried; see `max.connection.retries`."},
		{Name: "header.converter", Type: connector.ClassName, Doc: "Headers are always read as they are."},
		{Name: "tasks.max.enforce", Type: connector.Boolean, Doc: "There are always exactly `tasks.max` tasks."},
		{Name: "config.action.reload", Type: connector.String, Choices: []string{"none", "restart"}, Doc: "Provider references are read when a task starts."},
		{Name: "connector.plugin.version", Type: connector.String, Doc: "A worker has one version of each plugin."},
	}},
}

// GroupOf returns the title of the group that a connector's key is shown in.
func GroupOf(name string) string {
	for _, group := range KeyGroups {
		for _, key := range group.Keys {
			if name == key.Name || strings.HasPrefix(name, key.Name+".") {
				return group.Title
			}
		}
	}
	return "Plugin"
}

// TransformKeys declares what every transform has under its prefix, besides its own keys.
var TransformKeys = []connector.Key{
	typeKey,
	{Name: "predicate", Type: connector.String, Doc: "The name of a predicate. The transform applies only to records that it holds for."},
	{Name: "negate", Type: connector.Boolean, Default: "false", Doc: "Whether to invert the predicate."},
}

var typeKey = connector.Key{Name: "type", Type: connector.ClassName, Required: true, Doc: "The class."}

func checkName(name string) error {
	const maxLength = 200 // the group's name must stay a valid Kafka string, with room to spare
	if len(name) > maxLength || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name has at most %d bytes and no control characters", maxLength)
	}
	return nil
}

func checkTopics(list string) error {
	var errs []error
	for _, topic := range connector.SplitList(list) {
		errs = append(errs, topicname.Check(topic))
	}
	return errors.Join(errs...)
}

func checkTemplate(template string) error {
	if strings.Contains(strings.ReplaceAll(template, topicVariable, ""), "${") {
		return fmt.Errorf("%q holds a variable other than %s", template, topicVariable)
	}
	return nil
}
