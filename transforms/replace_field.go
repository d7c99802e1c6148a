package transforms

import (
	"slices"

	"vecsink/connector"
	"vecsink/record"
)

const (
	excludeKey   = "exclude"
	includeKey   = "include"
	renamesKey   = "renames"
	blacklistKey = "blacklist"
	whitelistKey = "whitelist"
)

var replaceField = partClass{
	name: "ReplaceField",
	doc:  "Drops and renames fields of the %s.",
	keys: []connector.Key{
		{Name: excludeKey, Type: connector.List, Doc: "The fields to drop, even if `include` names them."},
		{Name: includeKey, Type: connector.List, Doc: "If set, the only fields to keep."},
		{Name: renamesKey, Type: connector.List, Doc: "Pairs of `old:new`. A nested field stays in its object: `address.zip:postcode`."},
		{Name: blacklistKey, Type: connector.List, Doc: "The old name of `exclude`, read if that is unset."},
		{Name: whitelistKey, Type: connector.List, Doc: "The old name of `include`, read if that is unset."},
		syntaxKey, nullDefaultKey,
	},
	reads:     []string{excludeKey, includeKey, renamesKey, blacklistKey, whitelistKey},
	newEditor: newReplacer,
}

// A fieldRule says what becomes of a field, and of the fields inside it.
type fieldRule struct {
	excluded     bool
	included     bool // with all that is inside it
	includesSome bool // of the fields inside it
	newName      string
	inner        map[string]*fieldRule
}

// at returns the rule for a path below r, and makes it if need be.
func (r *fieldRule) at(p path) *fieldRule {
	for _, step := range p {
		if r.inner == nil {
			r.inner = map[string]*fieldRule{}
		}
		if r.inner[step] == nil {
			r.inner[step] = &fieldRule{}
		}
		r = r.inner[step]
	}
	return r
}

type replacer struct {
	root  fieldRule
	nulls nullPolicy
}

func newReplacer(config connector.Config) (editor, error) {
	pathsOf := func(key, oldKey string) ([]path, error) {
		if config.Has(key) {
			return parsePaths(config, key)
		}
		return parsePaths(config, oldKey)
	}
	excluded, err := pathsOf(excludeKey, blacklistKey)
	if err != nil {
		return nil, err
	}
	included, err := pathsOf(includeKey, whitelistKey)
	if err != nil {
		return nil, err
	}
	e := &replacer{root: fieldRule{included: len(included) == 0}, nulls: nullPolicyOf(config)}
	for _, field := range excluded {
		e.root.at(field).excluded = true
	}
	for _, field := range included {
		e.root.at(field).included = true
		for i := range field {
			e.root.at(field[:i]).includesSome = true
		}
	}
	for _, entry := range config.List(renamesKey) {
		field, newName, err := parseRename(config, entry)
		if err != nil {
			return nil, err
		}
		e.root.at(field).newName = newName
	}
	return e, nil
}

func parseRename(config connector.Config, entry string) (field path, newName string, err error) {
	oldText, newText, paired := cutPair(entry)
	if !paired {
		return nil, "", connector.Faultf(renamesKey, "%q is not of the form old:new", entry)
	}
	field, err = parsePath(config, renamesKey, oldText)
	if err != nil {
		return nil, "", err
	}
	target, err := parsePath(config, renamesKey, newText)
	if err != nil {
		return nil, "", err
	}
	if len(target) > 1 && !slices.Equal(target[:len(target)-1], field[:len(field)-1]) {
		return nil, "", connector.Faultf(renamesKey, "%q would move a field to another object; quote a name that holds dots in backticks", entry)
	}
	return field, target.last(), nil
}

func (e *replacer) edit(v *record.Value, _ *record.Record) error {
	e.nulls.fill(*v)
	return e.root.apply(v, false)
}

// apply edits the fields of an object. inIncluded says that one around it is included whole.
func (r *fieldRule) apply(object *record.Value, inIncluded bool) error {
	if err := needObject(*object); err != nil {
		return err
	}
	keepAll := inIncluded || r.included
	fields := object.Fields()
	kept := 0
	renamed := make([]int, 0, 16) // positions among the kept
	for i := range fields {
		field := &fields[i]
		rule := r.inner[field.Name]
		if rule == nil && !keepAll || rule != nil && !rule.keeps(keepAll) {
			continue
		}
		if rule != nil && rule.inner != nil && !field.Value.IsNull() {
			if err := rule.apply(&field.Value, keepAll); err != nil {
				return record.InField(field.Name, err)
			}
		}
		if rule != nil && rule.newName != "" {
			field.Name, renamed = rule.newName, append(renamed, kept)
		}
		if kept != i {
			fields[kept] = *field
		}
		kept++
	}
	fields = fields[:kept]
	for _, at := range renamed {
		if name := fields[at].Name; record.Index(fields[:at], name) >= 0 || record.Index(fields[at+1:], name) >= 0 {
			return record.InField(name, errNameTaken)
		}
	}
	setFields(object, fields)
	return nil
}

func (r *fieldRule) keeps(inIncluded bool) bool {
	return !r.excluded && (inIncluded || r.included || r.includesSome)
}
