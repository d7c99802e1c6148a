package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/pipeline"
)

// A Change is a setting that differs from the one that stored objects were made with.
type Change struct {
	Key      string
	Effect   connector.Effect
	From, To string // empty for the default
}

// bySeverity lists the effects, the mildest first.
var bySeverity = []connector.Effect{
	connector.NoEffect, connector.OnContent, connector.OnDeletes, connector.OnVectors,
	connector.OnChunks, connector.OnCollections, connector.OnTenants, connector.OnIDs,
}

func severity(effect connector.Effect) int { return slices.Index(bySeverity, effect) }

var consequences = map[connector.Effect]string{
	connector.OnContent:     "stored objects would keep what the old config made of their records",
	connector.OnDeletes:     "the store would keep objects whose records say that they are deleted",
	connector.OnVectors:     "stored objects would lack vectors, or have ones that cannot be compared with the new",
	connector.OnChunks:      "stored chunks would stay searchable after their documents are changed or deleted",
	connector.OnCollections: "the new collection would lack what is stored so far, and the old one would go stale",
	connector.OnTenants:     "stored objects would stay in their old tenants, out of reach of updates and deletes",
	connector.OnIDs:         "stored objects would keep their old IDs, so updates would add copies and deletes would miss",
}

// fixesRecords reports whether the change is of the kind with which users fix bad records.
func (c Change) fixesRecords() bool {
	return c.Effect == connector.OnContent || c.Effect == connector.OnDeletes
}

// orphans reports whether old objects would stay beside the new ones, even if every record were written again.
func (c Change) orphans() bool {
	return c.Effect == connector.OnIDs || c.Effect == connector.OnTenants || c.Effect == connector.OnChunks
}

func quoteSetting(text string) string {
	if text == "" {
		return "its default"
	}
	return strconv.Quote(text)
}

func (c Change) fault() *connector.Fault {
	what := fmt.Sprintf("it changes from %s to %s", quoteSetting(c.From), quoteSetting(c.To))
	if c.From == c.To {
		what = "the value behind " + quoteSetting(c.To) + " has changed"
	}
	consequence := cmp.Or(consequences[c.Effect], consequences[connector.OnContent])
	return &connector.Fault{Key: c.Key, Message: what + ", but " + consequence}
}

// compare returns the most severe change of each key, in order. topics are those that have been read.
func compare(before, after Settings, topics []string) []Change {
	_, routed := before[routingSetting]
	byKey := map[string]Change{}
	for _, name := range slices.Sorted(maps.Keys(merged(before, after))) {
		old, now := before[name], after[name]
		if same(old, now, topics, routed) {
			continue
		}
		change := Change{Key: cmp.Or(now.Key, old.Key), Effect: cmp.Or(old.Effect, now.Effect), From: old.Text, To: now.Text}
		if change.Effect != connector.NoEffect && severity(change.Effect) >= severity(byKey[change.Key].Effect) {
			byKey[change.Key] = change
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Change) int {
		return cmp.Or(severity(b.Effect)-severity(a.Effect), cmp.Compare(a.Key, b.Key))
	})
}

func merged(a, b Settings) Settings {
	all := Settings{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}

// same reports whether a setting is unchanged. If its value depends on the topic, only the topics that have been read count.
func same(old, now Setting, topics []string, routed bool) bool {
	if old.Topics == nil && now.Topics == nil {
		return old.Digest == now.Digest
	}
	if (routed || len(topics) == 0) && old.Topics != nil { // any topic may have been written
		topics = slices.Concat(topics, slices.Collect(maps.Keys(old.Topics.Listed)), []string{topicVariable})
	}
	return !slices.ContainsFunc(topics, func(topic string) bool { return old.Topics.of(topic) != now.Topics.of(topic) })
}

const codeLength = 8

// codeFor returns the code that accepts exactly these changes. It is the same in every cluster
// that has the same history, so that one file serves them all, and a new one once it has been used.
func (b *Baseline) codeFor(changes []Change) string {
	var parts []string
	for _, c := range changes {
		parts = append(parts, c.Key, c.From, c.To)
	}
	code := digest(parts...)[:codeLength]
	for slices.Contains(b.Used, code) {
		code = digest(code)[:codeLength]
	}
	return code
}

// using returns Used with one more code.
func (h Head) using(code string) []string {
	const maxUsed = 1000
	return append(slices.Clone(h.Used[max(0, len(h.Used)-maxUsed+1):]), code)
}

// fixWindow is how long after a bad record the config may be changed to fix it. It is Kafka's default retention.
const fixWindow = 7 * 24 * time.Hour

func (b *Baseline) hasBadRecords() bool {
	return slices.ContainsFunc(b.badRecords, func(bad badRecord) bool {
		return time.Since(bad.At) < fixWindow && (bad.Under == "" || bad.Under == b.digest)
	})
}

// A Verdict says whether a config may run.
type Verdict struct {
	// Faults has one for each change that is refused, and a last one with the choices that the user has.
	Faults   []*connector.Fault
	Warnings []string

	changes []Change
	code    string // the code with which the config accepts the changes
}

// Review checks a config against the baseline. It does not read the store.
func (b *Baseline) Review(config Config) Verdict {
	if !b.Stored {
		var v Verdict
		if changes := b.formerChanges(config); changes != nil && !slices.Contains(config.Accepted, b.codeFor(changes)) {
			v.Warnings = []string{"the offsets were reset, but " + describe(changes) +
				". The tasks fail if they come to a collection that still has its old objects, so empty or drop it first"}
		}
		return v
	}
	v := Verdict{changes: compare(b.Settings, config.Settings, b.topics())}
	if v.changes == nil {
		return v
	}
	code := b.codeFor(v.changes)
	switch {
	case slices.Contains(config.Accepted, code):
		v.code = code
	case b.hasBadRecords() && !slices.ContainsFunc(v.changes, func(c Change) bool { return !c.fixesRecords() }):
		v.Warnings = []string{"this is taken to fix the connector's bad records: " + describe(v.changes) +
			". The connector is unverified until vecsink verify --repair has brought stored objects up to date"}
	default:
		for _, change := range v.changes {
			v.Faults = append(v.Faults, change.fault())
		}
		v.Faults = append(v.Faults, &connector.Fault{Key: pipeline.AcceptKey, Message: choices(v.changes, code)})
	}
	return v
}

// Err returns the faults as one fatal error, or nil.
func (v Verdict) Err() error {
	if v.Faults == nil {
		return nil
	}
	return connector.Fatal.Mark(errors.New(describe(v.changes) + ". Undo that; otherwise, " + v.Faults[len(v.Faults)-1].Message))
}

func describe(changes []Change) string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, change.fault().Error())
	}
	return strings.Join(lines, "; ")
}

func choices(changes []Change, code string) string {
	empty := ""
	if slices.ContainsFunc(changes, Change.orphans) {
		empty = " empty the collection,"
	}
	return fmt.Sprintf("as the connector has stored objects, choose: write to a new collection with a new connector; "+
		"or stop this one, reset its offsets,%s and then make the change; or set %s=%s to say that this one change is meant", empty, pipeline.AcceptKey, code)
}

// formerChanges returns the changes since the last reset if a replay would not correct the older objects, so that those must be deleted first.
func (b *Baseline) formerChanges(config Config) []Change {
	if b.Former == nil || len(b.former) == 0 {
		return nil
	}
	changes := compare(b.Former.Settings, config.Settings, b.Former.Topics)
	if slices.ContainsFunc(changes, Change.orphans) || b.Former.Partial {
		return changes
	}
	return nil
}
