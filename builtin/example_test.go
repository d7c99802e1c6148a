package builtin_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// pairs is a converter of "name=value" pairs.
type pairs struct{}

func (pairs) Convert(_ context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	var fields []record.Field
	for pair := range strings.FieldsSeq(string(part.Of(m))) {
		name, value, _ := strings.Cut(pair, "=")
		fields = append(fields, record.Field{Name: name, Value: record.String(value)})
	}
	return record.Struct(record.Distinct(fields)), nil
}

// shout is a transform. It lets tombstones pass, as they have no fields.
type shout struct{}

func (shout) Apply(_ context.Context, r *record.Record) (keep bool, err error) {
	for i, f := range r.Value.Fields() {
		r.Value.Fields()[i].Value = record.String(strings.ToUpper(f.Value.Text()))
	}
	return true, nil
}

// anyCase is an ID strategy under which "A" and "a" are one object.
type anyCase struct{}

func (anyCase) AssignID(r *record.Record, doc *connector.Document) error {
	if r.Key.IsNull() {
		return errors.New("the record has no key")
	}
	doc.Key = record.String(strings.ToLower(r.Key.Text()))
	doc.ID = record.NameUUID(doc.Key.Bytes())
	return nil
}

func (anyCase) IdentifiesTombstones() bool { return true }

// width is a vector strategy.
type width struct{}

func (width) AssignVectors(_ context.Context, doc *connector.Document) error {
	doc.Vectors = []connector.Vector{{Dense: []float32{1, float32(len(doc.Fields))}}}
	return nil
}

// printer is a sink.
type printer struct{}

func (printer) Open(context.Context) error { return nil }
func (printer) Close() error               { return nil }

func (printer) Write(_ context.Context, batch []*connector.Document) (failed map[int]error, err error) {
	for _, doc := range batch {
		fmt.Println(doc.ID, record.Struct(doc.Fields), doc.Vectors[0].Dense)
	}
	return nil, nil
}

func named[T any](class string, instance T) connector.Plugin[T] {
	return connector.Plugin[T]{Class: class, New: func(connector.Config) (T, error) { return instance, nil }}
}

// A worker of your own adds to the table, and ends with os.Exit(cli.Main(plugins)).
// Here one record is taken through a config that names each addition.
func ExamplePlugins() {
	plugins := builtin.Plugins()
	plugins.Converters = append(plugins.Converters, named[connector.Converter]("com.example.Pairs", pairs{}))
	plugins.Transforms = append(plugins.Transforms, named[connector.Transform]("com.example.Shout", shout{}))
	plugins.IDStrategies = append(plugins.IDStrategies, named[connector.IDStrategy]("com.example.AnyCase", anyCase{}))
	plugins.VectorStrategies = append(plugins.VectorStrategies, named[connector.VectorStrategy]("com.example.Width", width{}))
	plugins.Sinks = append(plugins.Sinks, named[connector.Sink]("com.example.Printer", printer{}))

	config := configparser.New(map[string]string{
		"name": "own", "topics": "items", "connector.class": "Printer", "key.converter": "StringConverter", "value.converter": "Pairs",
		"transforms": "loud", "transforms.loud.type": "Shout", "document.id.strategy": "AnyCase", "vector.strategy": "Width",
	})
	plan := pipeline.Compile(config, plugins, nil)
	check(config.Err())
	ctx := context.Background()
	session, err := plan.Open(ctx)
	check(err)
	defer session.Close()
	results, err := session.Documents(ctx, []record.Message{{Topic: "items", Key: []byte("TEST"), Value: []byte("title=lamp color=red")}})
	check(err)
	_, err = session.Write(ctx, []*connector.Document{results[0].Doc})
	check(err)
	// Output: 098f6bcd-4621-3373-8ade-4e832627b4f6 {"color":"RED","title":"LAMP"} [1 2]
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
