package pipeline

import (
	"context"
	"errors"

	"vecsink/connector"
)

// OpenWithoutStore is Open with a fake store, which holds nothing and takes
// documents as they are. Texts are cut into chunks only if the embedding model can be loaded.
func (plan *Plan) OpenWithoutStore(ctx context.Context) *Session {
	plan.sink = connector.CapabilitiesOf(noStore{})
	if err := plan.OpenEmbedding(ctx); err != nil {
		_ = plan.embedding.Close() // It holds nothing yet.
		plan.embedding = nil
	}
	return plan.newSession()
}

type noStore struct{}

func (noStore) Open(context.Context) error { return nil }
func (noStore) Close() error               { return nil }

func (noStore) Write(context.Context, []*connector.Document) (map[int]error, error) {
	return nil, connector.Fatal.Mark(errors.New("the session has no store"))
}

func (noStore) Read(_ context.Context, docs []*connector.Document) ([]*connector.Object, error) {
	return make([]*connector.Object, len(docs)), nil
}

func (noStore) Property(_, field string) string { return field }

func (noStore) Preview(_ context.Context, doc *connector.Document) ([]connector.Object, error) {
	if doc.Delete {
		return nil, nil
	}
	return []connector.Object{{Collection: doc.Collection, Tenant: doc.Tenant, ID: doc.StoreID(), Fields: doc.Fields, Vectors: doc.Vectors}}, nil
}

func (noStore) Layout(context.Context, string) ([]connector.Column, error) {
	return nil, nil
}
