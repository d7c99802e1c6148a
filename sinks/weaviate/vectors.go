package weaviate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"vecsink/connector"
	"vecsink/internal/schema"
)

// placeVectors gives o the document's vectors under the collection's names, and returns those that the
// collection lacks.
func (c *collection) placeVectors(doc *connector.Document, o *object) (lacking []connector.Vector, err error) {
	o.vectors = doc.Vectors
	for i, v := range doc.Vectors {
		name, err := c.vectorFor(v.Name, v.Multi != nil)
		if err != nil {
			return nil, connector.Fatal.Mark(err)
		}
		if name != v.Name {
			o.vectors = slices.Clone(o.vectors)
			o.vectors[i].Name = name
		}
		multi := c.isMulti[name]
		switch {
		case v.Dimensions() > math.MaxUint16: // Weaviate stores the length in 16 bits
			return nil, connector.BadRecord.Mark(fmt.Errorf("%s has %d dimensions; Weaviate takes at most %d", describeVector(name), v.Dimensions(), math.MaxUint16))
		case !slices.Contains(c.vectors, name):
			lacking = append(lacking, o.vectors[i])
		case multi != (v.Multi != nil):
			return nil, connector.BadRecord.Mark(fmt.Errorf("%s is %s, but the collection takes %s", describeVector(name), describeKind(!multi), describeKind(multi)))
		}
	}
	return lacking, nil
}

// vectorFor returns the collection's name for a vector, or the name under which to add it.
func (c *collection) vectorFor(name string, multi bool) (string, error) {
	i := connector.FindVector(c.vectors, name, "")
	switch {
	case i >= 0:
		return c.vectors[i], nil
	case name != "" && !vectorName.MatchString(name):
		return "", fmt.Errorf("%q in vector.fields is not a vector name, which has only letters, digits and underscores", name)
	case name != "":
		return name, nil
	case c.exists:
		return "", fmt.Errorf("the collection %s has the vectors [%s]; say which to fill with vector.fields", c.name, strings.Join(c.vectors, ", "))
	case multi: // only a named vector can be a multi-vector
		return connector.DefaultVector, nil
	default:
		return "", nil
	}
}

func describeKind(multi bool) string {
	if multi {
		return "a list of vectors"
	}
	return "one list of numbers"
}

func describeVector(name string) string {
	if name == "" {
		return "the vector"
	}
	return fmt.Sprintf("the vector %q", name)
}

// lengths keeps vectors of one length in each index. Weaviate checks a vector only
// against those already in its shard, so an empty shard takes any mix within a batch.
type lengths struct {
	mu     sync.Mutex
	stored map[index]storedLength
}

type index struct{ collection, vector string }

type storedLength struct {
	dimensions int
	tenant     string // each has an index of its own
	at         time.Time
}

// check refuses a vector whose length differs from that of one just stored. If no vector was stored recently,
// Weaviate must judge the new length with no other vector in flight, so check asks for a barrier.
func (l *lengths) check(o *object) (barrier bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range o.vectors {
		last := l.stored[index{o.collection, v.Name}]
		if last.dimensions == v.Dimensions() {
			continue
		}
		if time.Since(last.at) < schema.MaxAgeToRefuse && last.tenant == o.tenant {
			return false, fmt.Errorf("%w: %s has %d dimensions, but those in %s have %d", connector.ErrDimensions, describeVector(v.Name), v.Dimensions(), o.collection, last.dimensions)
		}
		barrier = true
	}
	return barrier, nil
}

// learn notes the lengths of the objects that were not refused.
func (l *lengths) learn(objects []*object, refused map[int]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stored == nil || len(l.stored) > maxNames {
		l.stored = map[index]storedLength{}
	}
	now := time.Now()
	for i, o := range objects {
		if _, bad := refused[i]; !bad {
			for _, v := range o.vectors {
				l.stored[index{o.collection, v.Name}] = storedLength{v.Dimensions(), o.tenant, now}
			}
		}
	}
}

// isKnown reports whether a vector has been stored in the index.
func (l *lengths) isKnown(in index) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stored[in].dimensions > 0
}
