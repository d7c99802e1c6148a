package baseline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/pipeline"
)

// Two connectors may fill one collection, but not with vectors from two models: a search would rank
// them against each other. Addresses do not tell whether two connectors reach the same store, so a
// guard looks for the other connector's sentinels in its own collection.

// The settings that say which model made a connector's vectors, and under which name they are stored.
const (
	modelPrefix   = "embedding."
	vectorNameKey = "embedding.vector.name"
)

// A sharing records that a collection of another connector, with another model, is no obstacle.
type sharing struct {
	// Accepted says that the user has allowed both in one collection. Otherwise that collection was
	// found to be a different one, which says nothing of what the other connector will find.
	Accepted bool `json:"accepted,omitempty"`
	// Absent says that the other connector's sentinels were once missing from this connector's store. Objects that have their
	// IDs now are then this connector's own, whatever model it has since got. Such an entry outlasts a reset of the offsets.
	Absent bool `json:"absent,omitempty"`
}

func sharingEntry(code string) string { return "sharing." + code }

// absenceEntry names the record that another connector's sentinels were missing from a store.
func absenceEntry(store, other string, sentinels []Sentinel) string {
	parts := []string{store, other}
	for _, s := range sentinels {
		parts = append(parts, s.Collection, s.Tenant, s.ID, s.At.String())
	}
	return sharingEntry(digest(parts...))
}

// model returns the settings that decide the embedding model. It is empty for a connector that does not embed.
func (s Settings) model() Settings {
	model := maps.Clone(s)
	maps.DeleteFunc(model, func(name string, setting Setting) bool {
		return setting.Effect != connector.OnVectors || !strings.HasPrefix(name, modelPrefix) || name == vectorNameKey
	})
	return model
}

// modelConflicts returns how two connectors' models differ, if their vectors would meet in one search.
func modelConflicts(own, other Settings) []Change {
	ownModel, otherModel := own.model(), other.model()
	_, ownHasTenant := own[tenantMappingKey]
	_, otherHasTenant := other[tenantMappingKey]
	otherTenant := ownHasTenant && otherHasTenant && own[tenantMappingKey].Digest != other[tenantMappingKey].Digest
	otherVector := own[vectorNameKey].Digest != other[vectorNameKey].Digest
	if len(ownModel) == 0 || len(otherModel) == 0 || otherTenant || otherVector {
		return nil
	}
	return compare(otherModel, ownModel, nil)
}

// checkSharing returns a fatal error if the collection holds another connector's vectors from
// another model. The caller must hold g.recording.
func (g *Guard) checkSharing(ctx context.Context, collection string) error {
	if len(g.config.Settings.model()) == 0 {
		return nil
	}
	for _, name := range g.store.topic.BaselineOwners() {
		other := g.store.catalog.Of(name).Get()
		if name == g.store.connector || other.sentinels[collection] == nil {
			continue
		}
		if conflicts := modelConflicts(g.config.Settings, other.Settings); conflicts != nil {
			if err := g.checkSharingWith(ctx, collection, name, other, conflicts); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Guard) checkSharingWith(ctx context.Context, collection, name string, other *Baseline, conflicts []Change) error {
	// Both connectors arrive at the same code, so that accepting it in either one is enough.
	sides := []string{digest(g.store.connector, g.config.Settings.model().digest()), digest(name, other.Settings.model().digest())}
	code := digest(collection, min(sides[0], sides[1]), max(sides[0], sides[1]))[:codeLength]
	b, sentinels := g.store.Get(), other.sentinels[collection]
	allow := func(accepted bool) error {
		return g.store.write(ctx, b.epoch, edit{sharingEntry(code): {Sharing: &sharing{Accepted: accepted}}})
	}
	theirs := other.entry(sharingEntry(code)).Sharing
	absence := absenceEntry(g.config.Store, name, sentinels)
	switch {
	case b.entry(sharingEntry(code)).Sharing != nil, theirs != nil && theirs.Accepted:
		return nil
	case slices.Contains(g.config.Accepted, code):
		return allow(true)
	case b.entries[absence].Sharing != nil:
		return allow(false)
	case sentinels[0].Store != g.config.Store && b.hasFilled(collection):
		// Two stores that are filled from one topic have the same IDs, so finding them would prove nothing.
		return allow(false)
	}
	missing, err := g.missing(ctx, sentinels)
	if err != nil {
		if connector.ClassOf(err, connector.Transient) == connector.Transient {
			return err
		}
		return nil // a store that may not be read is still written
	}
	if isMostlyMissing(sentinels, missing) {
		return g.store.write(ctx, b.epoch, edit{sharingEntry(code): {Sharing: &sharing{}}, absence: {Sharing: &sharing{Absent: true}}})
	}
	// Another task may have found them missing, and stored objects with the same IDs since.
	latest, err := g.store.Latest(ctx)
	if err != nil || latest.entry(sharingEntry(code)).Sharing != nil {
		return err
	}
	return sharingError(collection, name, code, conflicts)
}

// hasFilled reports whether the collection may hold objects that this connector stored.
func (b *Baseline) hasFilled(collection string) bool {
	sentinels := b.sentinels[collection]
	return b.Adopted || b.former[collection] != nil || sentinels != nil && lostCode(sentinels) == ""
}

func sharingError(collection, other, code string, conflicts []Change) error {
	var differences []string
	for _, c := range conflicts {
		differences = append(differences, fmt.Sprintf("%s is %s there and %s here", c.Key, quoteSetting(c.From), quoteSetting(c.To)))
	}
	return connector.Fatal.Mark(fmt.Errorf("the collection %s holds vectors that the connector %s made with another model, and they cannot be compared with this one's: %s. "+
		"Use the same model, write to another collection or %s, or empty the collection; if the two models give the same vectors, set %s=%s",
		collection, other, strings.Join(differences, "; "), vectorNameKey, pipeline.AcceptKey, code))
}
