package weaviate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"vecsink/connector"
)

// checkLoaded returns an error unless a 404 for one of the documents can be believed. A node that is starting
// answers 404 for every object until it has loaded the collection.
func (c *client) checkLoaded(ctx context.Context, docs ...*connector.Document) error {
	checked := map[string]bool{}
	for _, doc := range docs {
		if checked[doc.Collection] {
			continue
		}
		checked[doc.Collection] = true
		at := shard{collectionName(doc.Collection), doc.Tenant}
		emptyPage := at.query(url.Values{"class": {at.collection}, "after": {uuid.Max.String()}, "limit": {"1"}})
		err := c.call(ctx, http.MethodGet, c.endpoint(emptyPage, "objects"), nil, nil)
		switch {
		case errors.Is(err, errNotFound):
			err = c.confirmAbsent(ctx, at.collection, fmt.Errorf("Weaviate has not loaded the collection %s yet", at.collection))
		case err != nil && tenantAbsent.MatchString(err.Error()), is[invalidRequest](err): // the reads themselves deal with these
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkReady returns an error unless a 404 for a collection can be believed. A newly elected leader answers
// 404 until it has replayed its log.
func (c *client) checkReady(ctx context.Context) error {
	headers, err := c.credentials()
	if err != nil {
		return err
	}
	answer, err := c.http.Call(ctx, http.MethodGet, c.endpoint(nil, ".well-known", "ready"), headers, nil)
	if err == nil && answer.StatusCode >= http.StatusInternalServerError { // a proxy may not offer the route
		return connector.Finished(answer.Refusal("Weaviate is not ready"))
	}
	return err
}
