package pipeline

import (
	"fmt"
	"strings"

	"vecsink/connector"
)

// collisions finds two collection names that a store's rules for names turn into one, such as shop-items
// and shop_items. Records with one key would overwrite each other there, which the config does not ask for.
type collisions struct {
	last  string            // the name that was checked last
	asked map[string]string // by the store's name
}

// checkCollision returns a fatal error if the sink has just given an item the collection that another name has too.
func (plan *Plan) checkCollision(it *Item) error {
	c := &plan.collisions
	if it.collection == c.last || it.Doc.Positional || strings.Contains(plan.mapper.tenant.text, topicVariable) {
		return nil
	}
	first, seen := c.asked[it.Doc.Collection]
	if seen && first != it.collection {
		return connector.Fatal.Mark(fmt.Errorf("%s and %s would both be the collection %s, where records with one ID overwrite each other; "+
			"give each topic a collection in %s, the same one if that is meant", first, it.collection, it.Doc.Collection, collectionMapKey))
	}
	if c.asked == nil {
		c.asked = map[string]string{}
	}
	if !seen {
		first = strings.Clone(it.collection) // a name may point into its message
		c.asked[strings.Clone(it.Doc.Collection)] = first
	}
	c.last = first
	return nil
}
