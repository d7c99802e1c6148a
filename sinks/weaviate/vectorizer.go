package weaviate

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

// unembeddable matches a vectorizer's refusal of its input. Every object that was sent along with one bad text
// gets it. A service that is misconfigured may answer so for any text.
var unembeddable = regexp.MustCompile(`fail(ed)? with status:? (400|413|422)\b|Ollama API failed with error: .*(context length|too long)`)

// checkVectorizer has the collection's vectorizer embed a harmless text, by searching for it. It returns an
// error if that is refused too, since no record is to blame then.
func (c *client) checkVectorizer(ctx context.Context, at shard) error {
	target, err := c.readCollection(ctx, at.collection)
	if err != nil {
		return err
	}
	arguments := `limit: 1, nearText: {concepts: ["test"]`
	if len(target.vectorized) > 0 {
		names, _ := json.Marshal(target.vectorized) // a JSON list of names is a GraphQL one
		arguments += ", targetVectors: " + string(names)
	}
	arguments += "}"
	if at.tenant != "" {
		arguments += fmt.Sprintf(", tenant: %q", at.tenant)
	}
	query := fmt.Sprintf("{ Get { %s(%s) { _additional { id } } } }", target.name, arguments)
	var reply struct{ Errors []struct{ Message string } }
	// A search may be forbidden or switched off, which says nothing about the vectorizer.
	_ = c.call(ctx, http.MethodPost, c.endpoint(nil, "graphql"), map[string]string{"query": query}, &reply)
	for _, e := range reply.Errors {
		if unembeddable.MatchString(e.Message) {
			return fmt.Errorf("the vectorizer of %s refuses every text: %s", at.collection, e.Message)
		}
	}
	return ctx.Err()
}
