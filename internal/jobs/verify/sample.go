package verify

import (
	"math/rand/v2"
	"strings"

	"vecsink/internal/jobs/reconcile"
)

// sampleSize is how many objects are searched for, unless the user asks for all.
const sampleSize = 1000

// A reservoir is a uniform sample of the stored objects.
type reservoir struct {
	objects []reconcile.Address // of objects, not of their documents
	offered int64
}

func (r *reservoir) offer(object reconcile.Address) {
	r.offered++
	slot := int64(len(r.objects))
	if slot < sampleSize {
		r.objects = append(r.objects, reconcile.Address{})
	} else {
		slot = rand.Int64N(r.offered)
	}
	if slot < sampleSize {
		object.ID = strings.Clone(object.ID) // or it could keep the scan's page in memory
		r.objects[slot] = object
	}
}
