package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/objectid"
	"vecsink/internal/shared"
	"vecsink/record"
	"vecsink/transforms/steps/internal/dedupe"
	"vecsink/transforms/steps/internal/expression"
)

const (
	similarityKey   = "similarity"
	scopeKey        = "scope"
	stateTopicKey   = "state.topic"
	maxDocumentsKey = "max.documents"

	forgottenCounter = "deduplicate_forgotten"
	stateTimeout     = time.Minute
)

var deduplicate = plugin{
	Class: classPrefix + "Deduplicate",
	Doc:   "Drops a document whose text another document already has. A tombstone passes, and frees its document's text.",
	Keys: []connector.Key{
		fieldsKey,
		{
			Name: similarityKey, Type: connector.String, Default: "1", Check: checkSimilarity, Prominent: true,
			Doc: "The share of their three-word runs, from 0.6 to 1, that two texts must have in common. With 1 they must be equal but for white space.",
		},
		{Name: scopeKey, Type: connector.String, Doc: "An expression, such as `topic`. Only documents for which it gives the same are compared. Tenants are always kept apart."},
		{Name: stateTopicKey, Type: connector.String, Affects: connector.NoEffect, Doc: "The compacted topic for the state, which is created if missing. Unset: `vecsink-deduplicate-<connector>-<transform>`."},
		{
			Name: maxDocumentsKey, Type: connector.Int, Affects: connector.NoEffect, Default: "1000000", Check: connector.Between(dedupe.MaxBatch, 50_000_000),
			Doc: "How many documents are remembered. Beyond it, those that changed longest ago are forgotten. It bounds the memory on each worker.",
		},
		deleteStoredKey,
	},
	New: newDeduplicateStep,
}

func checkSimilarity(text string) error {
	if share, err := strconv.ParseFloat(text, 64); err == nil && share >= 0.6 && share <= 1 {
		return nil
	}
	return fmt.Errorf("%q is not a number from 0.6 to 1", text)
}

var judges shared.Pool[*dedupe.Judge]

type deduplicateStep struct {
	filter
	host          *connector.Host
	text          *textReader
	scope         *expression.Program // nil for one scope
	options       dedupe.Options
	fingerprinter dedupe.Fingerprinter

	judge   *dedupe.Judge
	release func()
	warned  bool
}

func newDeduplicateStep(config connector.Config) (connector.Transform, error) {
	d := &deduplicateStep{filter: newFilter(config), host: config.Host}
	d.options.Topic = cmp.Or(config.String(stateTopicKey), defaultStateTopic(config.Host.Connector, alias(config)))
	d.options.Limit = config.Int(maxDocumentsKey)
	d.options.Similarity, _ = strconv.ParseFloat(cmp.Or(config.String(similarityKey), "1"), 64)
	d.fingerprinter.Near = d.options.Similarity < 1
	var textErr, scopeErr error
	d.text, textErr = newTextReader(config)
	if config.Has(scopeKey) {
		d.scope, scopeErr = compile(config, scopeKey)
	}
	return d, errors.Join(textErr, scopeErr, checkOwnTopic(config, stateTopicKey, d.options.Topic))
}

// defaultStateTopic may never change.
func defaultStateTopic(connectorName, alias string) string {
	hash := dedupe.DigestOf(connectorName, alias)
	return "vecsink-deduplicate-" + kafkaclient.LegalName(connectorName+"-"+alias, hash[:4])
}

func (d *deduplicateStep) Open(ctx context.Context) (err error) {
	o := d.options
	o.DryRun = d.host.DryRun
	o.Kafka, err = kafkaclient.OptionsOf(d.host)
	if err != nil {
		return err
	}
	name := fmt.Sprintf("%#v", []any{d.host.Kafka, o.Topic, o.Similarity, o.Limit})
	if o.DryRun { // a dry run must not share its verdicts with tasks
		name = fmt.Sprintf("%p", d)
	}
	d.judge, d.release, err = judges.Acquire(ctx, name, func(ctx context.Context) (*dedupe.Judge, error) { return dedupe.Open(ctx, o) })
	return err
}

func (d *deduplicateStep) Close() error {
	if d.release != nil {
		d.release()
		d.release = nil
	}
	return nil
}

func (d *deduplicateStep) Apply(ctx context.Context, r *record.Record) (bool, error) {
	return applyOne(ctx, d, r)
}

func applyOne(ctx context.Context, step connector.BatchTransform, r *record.Record) (bool, error) {
	verdict := step.ApplyAll(ctx, []*record.Record{r})[0]
	return verdict.Keep, verdict.Err
}

func (d *deduplicateStep) ApplyAll(ctx context.Context, records []*record.Record) []connector.Verdict {
	verdicts := make([]connector.Verdict, 0, len(records))
	for batch := range slices.Chunk(records, dedupe.MaxBatch) {
		decided, err := d.decide(ctx, batch)
		if err != nil {
			err = connector.ClassOf(err, connector.Transient).Mark(fmt.Errorf("the state in %s: %w", d.options.Topic, err))
			return append(verdicts, slices.Repeat([]connector.Verdict{{Err: err}}, len(records)-len(verdicts))...)
		}
		verdicts = append(verdicts, decided...)
	}
	return verdicts
}

func (d *deduplicateStep) decide(ctx context.Context, records []*record.Record) ([]connector.Verdict, error) {
	verdicts := make([]connector.Verdict, len(records))
	versions, named := make([]dedupe.Version, len(records)), make([]bool, len(records))
	for i, r := range records {
		versions[i], named[i], verdicts[i].Err = d.versionOf(r)
	}
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	outcome, err := d.judge.Decide(ctx, versions)
	if err != nil {
		return nil, err
	}
	for i, r := range records {
		// A duplicate without a key deletes nothing: a later transform may give it the original's.
		verdicts[i].Keep = r.Deletes() || !outcome.Dropped[i] || named[i] && d.reject(r)
	}
	d.host.Meters.Counter(forgottenCounter).Add(int64(outcome.Forgotten))
	if outcome.Forgotten > 0 && !d.warned {
		d.warned = true
		d.host.Log.Warn("Deduplicate has reached its limit, and forgets the oldest documents from now on", maxDocumentsKey, d.options.Limit)
	}
	return verdicts, nil
}

// versionOf treats a record without a key or ID as a document of its own, which nothing updates.
// If it also returns an error, the version leaves its document unchanged.
func (d *deduplicateStep) versionOf(r *record.Record) (v dedupe.Version, named bool, err error) {
	m := r.Origin
	v = dedupe.Version{Source: dedupe.DigestOf(m.Topic, strconv.Itoa(int(m.Partition))), Partition: m.Partition, Offset: m.Offset}
	if !m.Timestamp.IsZero() {
		v.Time = m.Timestamp.UnixMilli()
	}
	tenant, id := d.host.Identity(r)
	if id.IsNull() {
		id = r.Key
	}
	if id.IsNull() {
		id, _ = record.LastHeader(r.Headers, objectid.Header)
	}
	named = !id.IsNull()
	if named {
		v.Owner = dedupe.DigestOf(tenant, objectid.KeyText(id))
	} else {
		v.Owner = dedupe.DigestOf(tenant, m.Topic, fmt.Sprint(m.Partition, m.Offset, v.Time))
	}
	v.ID = dedupe.DigestOf(m.Topic, string(v.Owner[:]))
	if r.Deletes() {
		return v, named, nil
	}
	var scope record.Value
	if d.scope != nil {
		scope, err = d.scope.Value(r)
		if err != nil {
			err = fmt.Errorf("%s: %w", scopeKey, err)
		}
	}
	texts, textErr := d.text.read(r)
	err = errors.Join(err, textErr)
	v.Unchanged = err != nil
	if !v.Unchanged {
		v.Text = d.fingerprinter.Fingerprint(dedupe.DigestOf(tenant, scope.Text()), texts)
	}
	return v, named, err
}
