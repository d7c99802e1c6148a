package transforms

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
	"vecsink/record"
)

// An editor changes a key or a value in place, and never sees a null one.
type editor interface {
	// edit changes v, which belongs to r. If it fails, nothing of r but v has changed.
	edit(v *record.Value, r *record.Record) error
}

// A partClass is a class that comes as Name$Key and Name$Value.
type partClass struct {
	name      string
	doc       string // with %s for "key" or "value"
	keys      []connector.Key
	reads     []string // the keys that name existing fields
	newEditor func(connector.Config) (editor, error)
	// newValueEditor, if set, takes newEditor's place in the class for values.
	newValueEditor func(connector.Config) (editor, error)
}

func (c partClass) plugins() []plugin {
	return []plugin{c.plugin(connector.KeyPart, "$Key"), c.plugin(connector.ValuePart, "$Value")}
}

func (c partClass) plugin(part connector.Part, suffix string) plugin {
	if part == connector.ValuePart && c.newValueEditor != nil {
		c.newEditor = c.newValueEditor
	}
	return plugin{
		Class: javaPackage + c.name + suffix,
		Doc:   fmt.Sprintf(c.doc, part),
		Keys:  c.keys,
		New: func(config connector.Config) (connector.Transform, error) {
			e, err := c.newEditor(config)
			if err != nil {
				return nil, err
			}
			return &partTransform{editor: e, part: part, dotted: dottedIn(config, c.reads...)}, nil
		},
	}
}

type partTransform struct {
	editor editor
	part   connector.Part
	dotted dottedNames
}

func (t *partTransform) edit(v *record.Value, r *record.Record) error {
	if err := t.dotted.check(*v); err != nil {
		return err
	}
	return t.editor.edit(v, r)
}

func (t *partTransform) Rekeys() bool { return t.part == connector.KeyPart }

func (t *partTransform) Apply(_ context.Context, r *record.Record) (bool, error) {
	var err error
	switch {
	case t.part == connector.KeyPart:
		if !r.Key.IsNull() {
			err = t.edit(&r.Key, r)
			if err != nil {
				err = fmt.Errorf("in the key: %w", err)
			}
		}
	case r.Value.IsNull():
		t.editBefore(r)
	default:
		err = t.edit(&r.Value, r)
	}
	return err == nil, err
}

// editBefore gives a deleted row the names and types that the stored one got, so
// that a key or tenant read from it is the same. Databases put filler in the columns
// that they do not log, so a field that fails is forgotten and the delete goes on.
func (t *partTransform) editBefore(r *record.Record) {
	for !r.Before.IsNull() {
		row := r.Before.Clone()
		err := t.edit(&r.Before, r)
		if err == nil {
			return
		}
		r.Before = record.Value{}
		if fault, ok := errors.AsType[*record.FieldError](err); ok {
			if taken, rest := record.Take(row.Fields(), fault.Path); !taken.IsNull() {
				r.Before = record.Struct(rest).WithSchema(row.Schema())
			}
		}
	}
}

// needObject fails unless v has fields.
func needObject(v record.Value) error {
	if v.Kind() != record.KindStruct {
		return fmt.Errorf("an object with fields is needed, but this is %s", describeKind(v))
	}
	return nil
}

// describeKind leaves out the content, which may be on its way to MaskField.
func describeKind(v record.Value) string {
	switch kind := v.Kind(); kind {
	case record.KindNull, record.KindString, record.KindBytes:
		return kind.String()
	case record.KindInt, record.KindStruct:
		return "an " + kind.String()
	default:
		return "a " + kind.String()
	}
}

func setFields(object *record.Value, fields []record.Field) {
	*object = record.Struct(fields).WithSchema(object.Schema())
}

// withRoom returns a copy of s that takes n more items without another allocation.
func withRoom[T any](s []T, n int) []T { return append(make([]T, 0, len(s)+n), s...) }
