package transforms

import (
	"errors"
	"strings"

	"vecsink/record"
)

// A path leads to a field through the objects around it. It has one step or more.
type path []string

var (
	errNoField   = errors.New("the record's schema has no such field")
	errNameTaken = errors.New("two fields would get this name; rename or exclude one of them")
)

func (p path) String() string { return strings.Join(p, ".") }

func (p path) last() string { return p[len(p)-1] }

// fault returns err with the name of p's field.
func (p path) fault(err error) error { return record.InField(p.String(), err) }

// member returns an object's field. A null object has null fields, of the declared types.
func member(object record.Value, name string) (record.Value, bool) {
	if s := object.Schema(); s != nil && object.IsNull() {
		for _, declared := range s.Fields {
			if declared.Name == name {
				return record.Value{}.WithSchema(declared.Schema), true
			}
		}
	}
	return object.Get(name)
}

// get returns the field's value. A missing field is null, unless a schema rules it out.
func (p path) get(v record.Value) (record.Value, error) {
	for i, step := range p {
		if err := needObject(v); err != nil && !v.IsNull() {
			return record.Value{}, p.faultAbove(i, err)
		}
		inner, found := member(v, step)
		if !found && isDeclaredStruct(v) {
			return record.Value{}, p[:i+1].fault(errNoField)
		}
		v = inner
	}
	return v, nil
}

// faultAbove returns err with the name of the object that holds step i.
func (p path) faultAbove(i int, err error) error {
	if i == 0 {
		return err
	}
	return p[:i].fault(err)
}

// parent returns the object that holds the field, or nil if that is null or missing.
func (p path) parent(root *record.Value) (*record.Value, error) {
	object := root
	for i, step := range p[:len(p)-1] {
		fields := object.Fields()
		at := record.Index(fields, step)
		if at < 0 || fields[at].Value.IsNull() {
			return nil, nil //nolint:nilnil // nothing to change is no fault
		}
		object = &fields[at].Value
		if err := needObject(*object); err != nil {
			return nil, p[:i+1].fault(err)
		}
	}
	return object, nil
}

// update replaces the field's value by what change makes of it. As in Java, a
// schemaless object that lacks the field gains it as a null.
func (p path) update(root *record.Value, nulls nullPolicy, change change) error {
	object, err := p.parent(root)
	if object == nil {
		return err
	}
	fields := object.Fields()
	if at := record.Index(fields, p.last()); at >= 0 {
		fields[at].Value, err = change(nulls.of(fields[at].Value))
		if err != nil {
			return p.fault(err)
		}
	} else if object.Schema() == nil {
		setFields(object, append(withRoom(fields, 1), record.Field{Name: p.last()}))
	}
	return nil
}

// remove drops the field, if it is there.
func (p path) remove(root *record.Value) {
	object, _ := p.parent(root)
	if object == nil {
		return
	}
	fields := object.Fields()
	if at := record.Index(fields, p.last()); at >= 0 {
		setFields(object, append(fields[:at], fields[at+1:]...))
	}
}

// insert adds v to an object's fields, and makes the objects on its way. It replaces
// a schemaless field of the same name, but never a declared one.
func (p path) insert(fields []record.Field, declared bool, v record.Value) ([]record.Field, error) {
	at := record.Index(fields, p[0])
	if at < 0 {
		at, fields = len(fields), append(fields, record.Field{Name: p[0]})
	} else if declared && len(p) == 1 {
		return nil, p.fault(errNameTaken)
	}
	target := &fields[at].Value
	if len(p) == 1 {
		*target = v
		return fields, nil
	}
	if err := needObject(*target); err != nil && !target.IsNull() {
		return nil, p[:1].fault(err)
	}
	if target.IsNull() && declared {
		*target = target.WithSchema(optionalStructSchema)
	}
	inner, err := p[1:].insert(target.Fields(), isDeclaredStruct(*target), v)
	if err != nil {
		return nil, p[:1].fault(err)
	}
	setFields(target, inner)
	return fields, nil
}
