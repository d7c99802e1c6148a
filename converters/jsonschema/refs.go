package jsonschema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"vecsink/converters/internal/unpack"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

// A facet is one schema object. Several may apply to one value, through $ref and allOf.
type facet struct {
	value record.Value
	at    string   // where it stands, which identifies it
	base  *url.URL // against which its $refs resolve
	// decided says that a branch of its oneOf or anyOf has been chosen.
	decided bool
}

func (f facet) get(keyword string) record.Value { return unpack.Member(f.value, keyword) }

// child returns the member or item with that name, whose value is null if there is none.
func (f facet) child(name string) facet {
	child := facet{value: f.get(name), at: f.at + "/" + url.PathEscape(name), base: f.base}
	if i, err := strconv.Atoi(name); err == nil && f.value.Kind() == record.KindList && i >= 0 && i < f.value.Len() {
		child.value = f.value.Items()[i]
	}
	return child.rebased()
}

func (f facet) rebased() facet {
	if id := f.get("$id"); id.Kind() == record.KindString {
		if base, err := f.base.Parse(id.Str()); err == nil {
			f.base = base
		}
	}
	return f
}

func (f facet) items(keyword string) []facet {
	list := f.child(keyword)
	if list.value.Kind() != record.KindList {
		return nil
	}
	items := make([]facet, list.value.Len())
	for i := range items {
		items[i] = list.child(strconv.Itoa(i))
	}
	return items
}

// A refIndex finds what a $ref names, among a schema and its registry references. It fetches nothing.
type refIndex map[string]facet

// address puts a URL in the one form that the index knows it by.
func address(u *url.URL, fragment string) string {
	document := *u
	document.Fragment, document.RawFragment = "", ""
	return document.String() + "#" + fragment
}

var noBase = &url.URL{Path: "/"}

// add indexes a document under its name, and its parts under their $id and $anchor.
func (l refIndex) add(name, text string) (facet, error) {
	value, err := new(jsonvalue.Decoder).Decode([]byte(text))
	if err != nil {
		return facet{}, jsonvalue.Explain([]byte(text), err)
	}
	base, err := noBase.Parse(name)
	if err != nil {
		base = &url.URL{Path: "/" + name}
	}
	root := facet{value: value, at: name + "#", base: base}.rebased()
	l[address(base, "")] = root
	l.index(root)
	return root, nil
}

func (l refIndex) index(f facet) {
	if f.get("$id").Kind() == record.KindString {
		l[address(f.base, f.base.Fragment)] = f
	}
	if anchor := f.get("$anchor"); anchor.Kind() == record.KindString {
		l[address(f.base, anchor.Str())] = f
	}
	for _, member := range f.value.Fields() {
		switch member.Name {
		case "allOf", "anyOf", "oneOf":
			for _, item := range f.items(member.Name) {
				l.index(item)
			}
		default:
			l.index(f.child(member.Name))
		}
	}
}

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

func (l refIndex) resolve(from facet, ref string) (facet, error) {
	// A reference's name is often the $ref as it was written, whatever $id the referrer has.
	for _, base := range []*url.URL{from.base, noBase} {
		target, err := base.Parse(ref)
		if err != nil || (base == noBase && strings.HasPrefix(ref, "#")) {
			continue
		}
		anchor, pointer := target.Fragment, ""
		if strings.HasPrefix(ref, "#") { // an empty fragment must not inherit the base's
			anchor, _ = url.PathUnescape(ref[1:])
		}
		if strings.HasPrefix(anchor, "/") {
			anchor, pointer = "", anchor
		}
		found, ok := l[address(target, anchor)]
		if !ok {
			continue
		}
		for _, step := range strings.Split(pointer, "/")[1:] {
			found = found.child(pointerEscapes.Replace(step))
		}
		if !found.value.IsNull() {
			return found, nil
		}
	}
	return facet{}, fmt.Errorf("the $ref %q is neither in the schema nor among its references", ref)
}
