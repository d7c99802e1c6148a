// Package search queries the objects that a connector has stored, with the connector's own store and embedding model.
package search

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"vecsink/connector"
	"vecsink/internal/jobs"
	"vecsink/internal/worker"
)

// A Request is a query of what a connector has written. Its collection and tenant may be
// left out where the config has only one.
type Request struct {
	connector.Query
	// EmbedWith names another connector, whose model embeds the text.
	EmbedWith string
}

// Run searches what the connector with that name has stored, and returns one hit for each document.
// A fault of the search itself is a [connector.BadRecord] error. No error holds a secret.
func Run(ctx context.Context, sessions *worker.Sessions, name string, request Request) ([]connector.Hit, error) {
	h, err := sessions.Handle(ctx, name)
	if err != nil {
		return nil, err
	}
	q := request.Query
	if request.EmbedWith != "" {
		vector, err := embedQuery(ctx, sessions, request.EmbedWith, q.Text)
		if err != nil {
			return nil, err
		}
		q.Vector.Dense = vector.Dense
	}
	session, err := h.OpenDryRun(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	hits, err := query(ctx, h, session, q)
	return hits, session.Redact(err)
}

func badRequest(format string, args ...any) error {
	return connector.BadRecord.Mark(fmt.Errorf(format, args...))
}

func query(ctx context.Context, h worker.Handle, session *jobs.Session, q connector.Query) (hits []connector.Hit, err error) {
	named := q.Collection != ""
	if err := chooseTarget(h, session, &q); err != nil {
		return nil, err
	}
	sink := session.Capabilities()
	if sink.Searcher == nil {
		return nil, badRequest("the target of %s cannot be searched", h.Name())
	}
	hits, err = session.Search(ctx, q)
	// A wrong name must not pass for a search that found nothing.
	if sink.Previewer != nil && err == nil && len(hits) == 0 && (named || session.MayRoute()) {
		if columns, err := sink.Previewer.Layout(ctx, q.Collection); err == nil && len(columns) == 0 {
			return nil, badRequest("there is no collection %q; either nothing is written to it yet, or the search must name another", q.Collection)
		}
	}
	return hits, err
}

// chooseTarget fills in the collection and the tenant that the connector's topics go to.
func chooseTarget(h worker.Handle, session *jobs.Session, q *connector.Query) error {
	topics := session.Topics
	if session.TopicPattern != nil {
		topics = h.ActiveTopics()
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
		return badRequest("%s has read no topic yet; name the collection to search", h.Name())
	case len(collections) > 1:
		return badRequest("%s writes to several collections; name one of: %s", h.Name(), strings.Join(collections, ", "))
	default:
		q.Collection = collections[0]
	}
	if q.Tenant == "" && len(tenants) == 1 {
		q.Tenant = tenants[0]
	}
	return nil
}

func embedQuery(ctx context.Context, sessions *worker.Sessions, name, text string) (connector.Vector, error) {
	h, err := sessions.Handle(ctx, name)
	if err != nil {
		return connector.Vector{}, err
	}
	session, err := h.OpenDryRun(ctx)
	if err != nil {
		return connector.Vector{}, err
	}
	defer session.Close()
	if !session.Embeds() {
		return connector.Vector{}, badRequest("%s embeds nothing; name a connector with vector.strategy=EmbeddingVectorStrategy", name)
	}
	vector, err := session.Embedding().EmbedQuery(ctx, text)
	return vector, session.Redact(err)
}
