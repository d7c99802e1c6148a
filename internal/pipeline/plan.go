package pipeline

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/embedding"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/source"
)

// A Plan is a connector's config made ready to run. It holds plugin instances, so
// each task needs its own.
type Plan struct {
	Name  string
	Tasks int

	// Source is the name of the source plugin.
	Source string
	// The topics to read: either a list or a pattern.
	Topics       []string
	TopicPattern *regexp.Regexp
	// Joins is nil if there are none. Their topics are not among Topics; see [Plan.Subscribed].
	Joins *joins.Config

	DeadLetterTopic    string // empty for none
	DeadLetterReplicas int    // 0 if unset

	Delivery DeliverySettings

	// RowTopic is the changelog of the row state.
	RowTopic string
	// Rows is set by the worker before the plan is run or opened.
	Rows RowSources
	// KeyConverterAssumed says that neither the connector nor its worker names one.
	KeyConverterAssumed bool

	// Intercept, if set, makes each write in the sink's place, and calls the sink itself through write.
	Intercept func(ctx context.Context, docs []*connector.Document, write WriteFunc) (map[int]error, error)

	// Host is what the plugins were given. The worker completes it before the plan is run.
	Host *connector.Host

	config     connector.Config
	class      string
	sink       connector.Capabilities
	embedding  *embedding.Stage              // nil unless the connector embeds
	converters [2]named[connector.Converter] // by connector.Part
	transforms []step
	mapper     mapper
	collisions collisions
	movesRows  bool // see [Plan.mayMoveRows]

	// joinedConverters has every joined topic. A converter without an instance means the connector's.
	joinedConverters map[string][2]named[connector.Converter]
}

// named is a plugin instance with its class, for errors.
type named[T any] struct {
	instance T
	class    string
}

// Compile reads a connector's config from p, which collects the faults; the plan may
// be run only if there are none. workerConfig supplies the default converters.
func Compile(p *configparser.Parser, plugins connector.Plugins, workerConfig map[string]string) *Plan {
	var keys []connector.Key
	for _, group := range KeyGroups {
		keys = append(keys, group.Keys...)
	}
	p.Host.Embeds = embeds(p, plugins)
	applySinkDefaults(p, plugins)
	config := p.Section("", keys)
	plan := &Plan{
		Host:               p.Host,
		Name:               config.String(NameKey),
		Source:             source.NameIn(p),
		Tasks:              config.Int(TasksMaxKey),
		DeadLetterTopic:    config.String(DeadLetterTopicKey),
		DeadLetterReplicas: config.Int(deadReplicasKey),
		Delivery:           deliverySettings(config),
		config:             config,
		class:              config.String(ClassKey),
	}
	plan.compileTopics(p)
	plan.compileJoins(p, plugins)
	p.Host.Connector, p.Host.Reads, p.Host.DeadLetterTopic = plan.Name, plan.Reads, plan.DeadLetterTopic
	p.Host.Deletes = config.Bool(deleteKey)
	p.Host.OptionalFields = config.List(optionalFieldsKey)
	plan.compileRowTopic(p)
	if plan.class != "" {
		sink, _ := configparser.Build(p, plugins.Sinks, ClassKey, plan.class, "")
		plan.sink = connector.CapabilitiesOf(sink)
	}
	for _, part := range []connector.Part{connector.KeyPart, connector.ValuePart} {
		plan.converters[part] = compileConverter(p, plugins, part, config, workerConfig)
	}
	plan.transforms = compileTransforms(p, plugins, config)
	plan.mapper = compileMapper(p, plugins, config, &plan.sink)
	p.Host.Identity = plan.mapper.identity
	plan.mapper.checksWhole = plan.mapper.placeholder != nil && len(plan.transforms) > 0
	plan.movesRows = plan.mayMoveRows()
	plan.checkTargets(p)
	plan.checkJoins(p)
	plan.embedding = embedding.Of(plan.mapper.vectors)
	if plan.embedding != nil {
		plan.Delivery.IsSlow = embedding.IsLong
	}
	return plan
}

func (plan *Plan) compileTopics(p *configparser.Parser) {
	plan.Topics = slices.Compact(slices.Sorted(slices.Values(plan.config.List(TopicsKey))))
	pattern := plan.config.String(topicsRegexKey)
	if pattern != "" {
		if _, err := regexp.Compile(pattern); err != nil {
			p.Fail(topicsRegexKey, fmt.Errorf("not a pattern in RE2 syntax, which has no lookaround or backreferences: %w", err))
			return
		}
		var err error
		plan.TopicPattern, err = regexp.Compile("^(?:" + pattern + ")$")
		p.Fail(topicsRegexKey, err)
	}
	if (pattern == "") == (len(plan.Topics) == 0) && !p.Failed(TopicsKey) {
		p.Fail(TopicsKey, errors.New("set exactly one of topics and topics.regex"))
	}
	if dead := plan.DeadLetterTopic; dead != "" && plan.Reads(dead) {
		p.Fail(DeadLetterTopicKey, fmt.Errorf("the connector would read its own dead letters from %q; choose another topic", dead))
	}
}

// Reads reports whether the config asks for that topic of Kafka.
func (plan *Plan) Reads(topic string) bool {
	return plan.Source == source.Kafka && (slices.Contains(plan.Topics, topic) || plan.matches(topic) || plan.Joins.IsJoined(topic))
}

func (plan *Plan) matches(topic string) bool {
	return plan.TopicPattern != nil && plan.TopicPattern.MatchString(topic) && !strings.HasPrefix(topic, kafkaclient.RowStatePrefix)
}

// compileConverter follows Connect: a connector that names no converter gets the
// worker's with the worker's options, and one that does inherits none of them.
func compileConverter(p *configparser.Parser, plugins connector.Plugins, part connector.Part, config connector.Config, workerConfig map[string]string) named[connector.Converter] {
	key := part.String() + ".converter"
	class, options := config.String(key), p
	if class == "" {
		class, options = workerConfig[key], configparser.New(workerConfig)
	}
	converter, _ := configparser.Build(options, plugins.Converters, key, class, key+".")
	if options != p {
		for _, fault := range options.Faults {
			p.Fail(key, fmt.Errorf("the worker's default is invalid: %s", fault.Error()))
		}
	}
	return named[connector.Converter]{converter, class}
}

func compileTransforms(p *configparser.Parser, plugins connector.Plugins, config connector.Config) []step {
	predicates := map[string]connector.Predicate{}
	for _, alias := range aliases(p, config, predicatesKey) {
		prefix := predicatesKey + "." + alias + "."
		predicates[alias] = nil
		if class := p.Section(prefix, []connector.Key{typeKey}).String(typeKey.Name); class != "" {
			predicates[alias], _ = configparser.Build(p, plugins.Predicates, prefix+typeKey.Name, class, prefix)
		}
	}
	var steps []step
	for _, alias := range aliases(p, config, transformsKey) {
		prefix := transformsKey + "." + alias + "."
		own := p.Section(prefix, TransformKeys)
		next := step{alias: alias, negate: own.Bool("negate")}
		next.class = own.String(typeKey.Name)
		if next.class != "" {
			next.instance, _ = configparser.Build(p, plugins.Transforms, prefix+typeKey.Name, next.class, prefix)
		}
		predicate, listed := predicates[own.String("predicate")]
		switch {
		case own.Has("predicate") && !listed:
			p.Fail(prefix+"predicate", fmt.Errorf("%q is not listed in %s", own.String("predicate"), predicatesKey))
		case !listed && next.negate:
			p.Fail(prefix+"negate", errors.New("there is no predicate to negate"))
		}
		next.predicate = predicate
		steps = append(steps, next)
	}
	return steps
}

func aliases(p *configparser.Parser, config connector.Config, key string) []string {
	const maxAliases = 100
	list := config.List(key)
	if len(list) > maxAliases {
		p.Fail(key, fmt.Errorf("%d names are more than the limit of %d", len(list), maxAliases))
		return nil
	}
	for i, alias := range list {
		if slices.Contains(list[:i], alias) {
			p.Fail(key, fmt.Errorf("%q is listed twice", alias))
		}
	}
	return list
}

// Warnings returns what is legal in the config that p read, but probably a mistake.
// Keys for which ignore returns true are left for the caller to check.
func (plan *Plan) Warnings(p *configparser.Parser, ignore func(key string) bool) []string {
	var warnings []string
	unknown := p.Warnings(func(key string) bool {
		for _, converterKey := range []string{keyConverterKey, valueConverterKey} {
			if strings.HasPrefix(key, converterKey+".") && !plan.config.Has(converterKey) {
				warnings = append(warnings, fmt.Sprintf("the key %q has no effect unless the connector also sets %s", key, converterKey))
				return true
			}
		}
		// Configs carry this one for converters that do not know it, and it misleads nobody.
		return strings.HasSuffix(key, ".converter.schemas.enable") || ignore(key)
	})
	return append(warnings, unknown...)
}
