package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
)

// A Search is a query of what a connector has written. Its collection and tenant may be
// left out where the config has only one.
type Search struct {
	connector.Query
	// EmbedWith names another connector, whose model embeds the text.
	EmbedWith string
}

// Search returns one hit for each document. A fault of the search itself is a
// [connector.BadRecord] error. No error holds a secret.
func (v View) Search(ctx context.Context, search Search) ([]connector.Hit, error) {
	q := search.Query
	if search.EmbedWith != "" {
		vector, err := v.w.embedQuery(ctx, search.EmbedWith, q.Text)
		if err != nil {
			return nil, err
		}
		q.Vector.Dense = vector.Dense
	}
	session, err := v.Open(ctx, true)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	hits, err := v.search(ctx, session, q)
	return hits, session.Redact(err)
}

func unanswerable(format string, args ...any) error {
	return connector.BadRecord.Mark(fmt.Errorf(format, args...))
}

func (v View) search(ctx context.Context, session *Session, q connector.Query) (hits []connector.Hit, err error) {
	named := q.Collection != ""
	if err := v.aim(session, &q); err != nil {
		return nil, err
	}
	sink := session.Capabilities()
	if sink.Searcher == nil {
		return nil, unanswerable("the target of %s cannot be searched", v.Name())
	}
	hits, err = session.Search(ctx, q)
	// A wrong name must not pass for a search that found nothing.
	if sink.Previewer != nil && err == nil && len(hits) == 0 && (named || session.MayRoute()) {
		if columns, err := sink.Previewer.Layout(ctx, q.Collection); err == nil && len(columns) == 0 {
			return nil, unanswerable("there is no collection %q; either nothing is written to it yet, or the search must name another", q.Collection)
		}
	}
	return hits, err
}

// aim fills in the collection and the tenant that the connector's topics go to.
func (v View) aim(session *Session, q *connector.Query) error {
	topics := session.Topics
	if session.TopicPattern != nil {
		topics = v.w.statuses.Topics(v.Name())
	}
	var collections, tenants []string
	for _, topic := range topics {
		if collection := session.Collection(topic); q.Collection == "" || strings.EqualFold(q.Collection, collection) {
			collections, tenants = append(collections, collection), append(tenants, session.Tenant(topic))
		}
	}
	collections, tenants = slices.Compact(slices.Sorted(slices.Values(collections))), slices.Compact(slices.Sorted(slices.Values(tenants)))
	switch {
	case q.Collection != "":
	case len(collections) == 0:
		return unanswerable("%s has read no topic yet; name the collection to search", v.Name())
	case len(collections) > 1:
		return unanswerable("%s writes to several collections; name one of: %s", v.Name(), strings.Join(collections, ", "))
	default:
		q.Collection = collections[0]
	}
	if q.Tenant == "" && len(tenants) == 1 {
		q.Tenant = tenants[0]
	}
	return nil
}

func (w *Worker) embedQuery(ctx context.Context, name, text string) (connector.Vector, error) {
	v, err := w.view(name)
	if err != nil {
		return connector.Vector{}, err
	}
	session, err := v.Open(ctx, true)
	if err != nil {
		return connector.Vector{}, err
	}
	defer session.Close()
	if !session.Embeds() {
		return connector.Vector{}, unanswerable("%s embeds nothing; name a connector with vector.strategy=EmbeddingVectorStrategy", name)
	}
	vector, err := session.Embedding().EmbedQuery(ctx, text)
	return vector, session.Redact(err)
}
