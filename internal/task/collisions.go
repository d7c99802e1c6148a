package task

import (
	"fmt"
	"strings"

	"vecsink/connector"
)

// collisions finds two collection names that a store's rules for names turn into one, such as shop-items
// and shop_items. Records with one key would overwrite each other there, and nobody has asked for that.
type collisions struct {
	last  string            // the name that was checked last
	asked map[string]string // by the store's name
}

// checkCollision takes an entry that the sink has prepared.
func (plan *Plan) checkCollision(e *entry) error {
	c := &plan.collisions
	if e.collection == c.last || e.doc.Positional || strings.Contains(plan.mapper.tenant.text, topicVariable) {
		return nil
	}
	first, seen := c.asked[e.doc.Collection]
	if seen && first != e.collection {
		return connector.Fatal.Mark(fmt.Errorf("%s and %s would both be the collection %s, where records with one ID overwrite each other; "+
			"give each topic a collection in %s, the same one if that is meant", first, e.collection, e.doc.Collection, collectionMapKey))
	}
	if c.asked == nil {
		c.asked = map[string]string{}
	}
	if !seen {
		first = strings.Clone(e.collection) // a name may point into its message
		c.asked[strings.Clone(e.doc.Collection)] = first
	}
	c.last = first
	return nil
}
