package sinktest

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/record"
)

// read returns the key's object, or nil. It skips the rest of the test if there is no way to tell.
func (f *fixture) read(key string) *connector.Object {
	f.Helper()
	if f.sink.Reader == nil {
		f.needs(f.Read != nil, "the sink is no connector.Reader and the target has no Read, so what is stored cannot be checked")
	}
	doc := f.doc(key, "")
	require.NoError(f, f.sink.Prepare(f.bounded(), doc))
	// A replica that has yet to learn of a new property makes a read fail for a moment.
	deadline := time.Now().Add(retryLimit)
	object, err := f.readOnce(doc)
	for err != nil && time.Now().Before(deadline) {
		time.Sleep(retryDelay)
		object, err = f.readOnce(doc)
	}
	require.NoError(f, err)
	if object != nil {
		require.Equal(f, doc.StoreID(), object.ID)
	}
	return object
}

func (f *fixture) readOnce(doc *connector.Document) (*connector.Object, error) {
	if f.sink.Reader == nil {
		return f.Read(doc)
	}
	objects, err := f.sink.Reader.Read(f.bounded(), []*connector.Document{doc})
	if err != nil {
		return nil, err
	}
	require.Len(f, objects, 1)
	return objects[0], nil
}

// field returns what an object holds for a document's field.
func (f *fixture) field(o *connector.Object, name string) record.Value {
	f.Helper()
	require.NotNil(f, o, "the object is missing")
	if f.sink.Reader != nil {
		name = f.sink.Reader.Property(f.collection, name)
	}
	v, _ := record.Struct(o.Fields).Get(name)
	return v
}

func (f *fixture) refresh() {
	if f.Refresh != nil {
		f.Refresh(f.T, f.collection)
	}
}

// objects returns all that the collection holds. Without a Scanner, it reads each key that the test has used.
func (f *fixture) objects() (all []connector.Object) {
	f.Helper()
	f.refresh()
	if f.sink.Scanner != nil {
		require.NoError(f, f.sink.Scanner.Scan(f.bounded(), f.collection, "", func(page []connector.Object) error {
			all = append(all, page...)
			return nil
		}))
		return all
	}
	for _, key := range slices.Sorted(maps.Keys(f.keys)) {
		if object := f.read(key); object != nil {
			all = append(all, *object)
		}
	}
	return all
}

// texts returns one field of every object, sorted.
func (f *fixture) texts(name string) []string {
	f.Helper()
	texts := []string{}
	for _, o := range f.objects() {
		texts = append(texts, f.field(&o, name).Literal())
	}
	slices.Sort(texts)
	return texts
}

// requireAsPreviewed checks a written document's object against its preview.
func (f *fixture) requireAsPreviewed(doc *connector.Document) {
	f.Helper()
	if !f.canCheck("the preview matches", f.sink.Previewer != nil, "the sink is no connector.Previewer") {
		return
	}
	previewed, err := f.sink.Previewer.Preview(f.bounded(), doc)
	require.NoError(f, err)
	require.Len(f, previewed, 1)
	stored := f.read(doc.Key.Str())
	require.NotNil(f, stored)
	require.Equal(f, previewed[0].ID, stored.ID)
	require.Equal(f, content(previewed[0].Fields), content(stored.Fields))
	f.requireVectors(previewed[0].Vectors, stored)
}
