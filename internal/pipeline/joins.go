package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline/joins"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/internal/source"
	"vecsink/record"
)

var joinKeys = KeyGroup{"Joins", []connector.Key{{
	Name: joins.ListKey, Type: connector.List, Affects: connector.OnContent,
	Doc: "Names of joins. Each adds a field of that name to the rows, before the transforms, and is set up under `joins.<name>.`. See [docs/guides/joins.md](docs/guides/joins.md).",
}}}

// compileJoins reads the joins, and the converters of the joined topics that name their own.
func (plan *Plan) compileJoins(p *configparser.Parser, plugins connector.Plugins) {
	names := aliases(p, plan.config, joins.ListKey)
	if len(names) == 0 {
		return
	}
	main := ""
	if len(plan.Topics) == 1 {
		main = plan.Topics[0]
	} else {
		p.Fail(joins.ListKey, errors.New("joins need exactly one topic in topics; make a connector for each"))
	}
	plan.Joins = joins.Parse(p, main, names)
	plan.joinedConverters = map[string][2]named[connector.Converter]{}
	for _, j := range plan.Joins.Joins {
		prefix := joins.Prefix(j.Name)
		if j.Topic != "" && (j.Topic == plan.DeadLetterTopic || p.Host.Reserved(j.Topic)) {
			p.Fail(prefix+joins.TopicKey, fmt.Errorf("the topic %s has another use, and cannot be joined", j.Topic))
		}
		converters, seen := plan.joinedConverters[j.Topic]
		for _, part := range []connector.Part{connector.KeyPart, connector.ValuePart} {
			key := part.String() + ".converter"
			class := p.Section(prefix, joins.Keys).String(key)
			if class == "" {
				continue
			}
			if seen {
				p.Fail(prefix+key, fmt.Errorf("a topic is read only once, so name its converters in the first join of %s", j.Topic))
			}
			converters[part].class = class
			converters[part].instance, _ = configparser.Build(p, plugins.Converters, prefix+key, class, prefix+key+".")
		}
		plan.joinedConverters[j.Topic] = converters
	}
}

// checkJoins refuses the configs under which a rewrite might not replace the document that its row made before.
func (plan *Plan) checkJoins(p *configparser.Parser) {
	isStateful := func(s step) bool {
		return strings.EqualFold(configparser.SimpleName(s.class), "Deduplicate") || s.readsOutbox()
	}
	var fault string
	switch m := &plan.mapper; {
	case plan.Joins == nil:
		return
	case plan.Source != source.Kafka:
		fault = "joins need source=kafka"
	case !m.deletes:
		fault = fmt.Sprintf("joins keep one document for each key, so they need %s=KafkaIdStrategy and %s=true", idStrategyKey, deleteKey)
	case m.tenantHeader != "" || plan.movesRows:
		fault = fmt.Sprintf("with joins, a document's ID must come from its key alone, and its collection and tenant from its topic. Remove %s, %s, "+
			"and transforms that route records or make keys from values; %s and %s still work", tenantFieldKey, tenantHeaderKey, collectionKey, tenantMappingKey)
	case slices.ContainsFunc(plan.transforms, isStateful):
		fault = "a join takes a row through the transforms again when a joined row changes, which Deduplicate and the outbox router do not allow; run those in a connector before this one"
	default:
		return
	}
	p.Fail(joins.ListKey, errors.New(fault))
}

// Subscribed returns the listed topics and the joined ones.
func (plan *Plan) Subscribed() []string {
	topics := slices.Clone(plan.Topics)
	for topic := range plan.joinedConverters {
		topics = append(topics, topic)
	}
	slices.Sort(topics)
	return topics
}

// converterOf returns the converter of one part of a topic's messages.
func (plan *Plan) converterOf(topic string, part connector.Part) named[connector.Converter] {
	if plan.Joins != nil {
		if own := plan.joinedConverters[topic][part]; own.instance != nil {
			return own
		}
	}
	return plan.converters[part]
}

// JoinEnv returns what the connector's joins read.
func (plan *Plan) JoinEnv(log *slog.Logger) joins.Env {
	return joins.Env{Changelog: plan.Rows.Changelog, Log: plan.Rows.Topics, Convert: plan.convertRecord, Logger: log}
}

// A Joiner saves rows and joins them. It is a task's [joins.Task] or a session's [joins.Reader].
type Joiner interface {
	Save(context.Context, []joins.Change) error
	Attach(context.Context, *record.Record) (bytes int, _ error)
}

// A joining is what the join stage knows of an item that was polled.
type joining struct {
	gaps  []string // the columns that the message may leave out
	saved bool
}

// newJoining takes a converted record before its row is completed.
func (plan *Plan) newJoining(r *record.Record) *joining {
	j := new(joining)
	for _, f := range joins.RowIn(r).Fields() {
		if plan.mapper.placeholder != nil && (f.Value.IsNull() || plan.mapper.placeholder.Is(f.Value)) {
			j.gaps = append(j.gaps, f.Name)
		}
	}
	return j
}

// convertRewrite makes a rewrite's record. Its row was completed when it was polled.
func (c *Chain) convertRewrite(ctx context.Context, it *Item) {
	var err error
	it.Record, err = c.plan.convertRecord(ctx, it.Message)
	if err != nil {
		it.fail(err)
		return
	}
	it.rowBytes = it.Rewrite.Complete(&it.Record)
	it.stage++
}

// joinSome is the join stage. It saves all the rows in one write. A joined topic's row ends here, and a main row
// gets its joined fields. The stage stops early if those take much memory.
func (c *Chain) joinSome(ctx context.Context, items []*Item) {
	const maxJoinedBytes = 2 << 20
	items = c.saveRows(ctx, items)
	joinedBytes := 0
	for _, it := range items {
		if !it.HasDocument() {
			continue
		}
		if c.plan.Joins.IsJoined(it.Message.Topic) {
			it.skip(Joined)
			continue
		}
		bytes, err := c.joiner.Attach(ctx, &it.Record)
		if err != nil {
			c.failJoin(it, err)
		} else {
			it.rowBytes += bytes
			it.stage++
		}
		joinedBytes += bytes
		if c.blocks(it) || joinedBytes > maxJoinedBytes {
			return
		}
	}
}

// saveRows returns the items that may go on: those before the first that the others must not pass.
func (c *Chain) saveRows(ctx context.Context, items []*Item) []*Item {
	var changes []joins.Change
	var unsaved []*Item
	for i, it := range items {
		if it.joining == nil || it.joining.saved {
			continue
		}
		change, err := c.plan.Joins.ChangeOf(&it.Record, it.joining.gaps)
		if err == nil {
			changes, unsaved = append(changes, change), append(unsaved, it)
			continue
		}
		c.failJoin(it, err)
		if c.blocks(it) {
			items = items[:i]
			break
		}
	}
	if changes == nil {
		return items
	}
	if err := c.joiner.Save(ctx, changes); err != nil {
		c.failJoin(unsaved[0], err)
		return items[:slices.Index(items, unsaved[0])]
	}
	for _, it := range unsaved {
		it.joining.saved = true
	}
	return items
}

func (c *Chain) failJoin(it *Item, err error) {
	it.fail(classify(it.Message, transformStage, joins.ListKey, err, connector.Transient))
}

// newJoinReader returns a session's reader of joined rows, and the reader that makes those whole for it.
func (plan *Plan) newJoinReader(state *wholerow.State) (*joins.Reader, *wholerow.Reader) {
	rows := wholerow.NewReader(plan.RowConfig(plan.Host.Log), state, plan.Rows.Log)
	rows.ReadWholeTopics()
	whole := func(ctx context.Context, m *record.Message) (*record.Record, error) {
		r, err := plan.convertRecord(ctx, m)
		if err != nil {
			return nil, err
		}
		outcome, _, err := rows.Complete(ctx, &r)
		if outcome != wholerow.Whole {
			return nil, err
		}
		return &r, err
	}
	reader := joins.NewReader(plan.Joins, plan.JoinEnv(plan.Host.Log), whole)
	reader.Writes = !plan.Host.DryRun
	return reader, rows
}

var errJoinsNotLoaded = connector.Fatal.Mark(errors.New("the connector's tasks have not read the joined topics to their end yet; run the command again when they have"))

// refreshJoins makes the session's documents show the joined rows as they are now.
func (s *Session) refreshJoins(ctx context.Context) error {
	if s.joins == nil {
		return nil
	}
	isState, err := s.joins.Refresh(ctx)
	if err == nil && !isState && !s.Host.DryRun {
		return errJoinsNotLoaded
	}
	return err
}

// JoinVersions is [joins.Reader.Versions], for a connector that has joins.
func (s *Session) JoinVersions(ctx context.Context, messages []*record.Message) ([]joins.Version, error) {
	return s.joins.Versions(ctx, messages)
}
