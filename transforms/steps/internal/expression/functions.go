package expression

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"vecsink/internal/config/configparser"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

type function func(r *run, args []record.Value) record.Value

type signature struct {
	minArgs, maxArgs int
	call             function
	// prepare makes call from the arguments as they are written.
	prepare func([]ast.Node) function
	// takesNil is unset for a function that gives nil where its first argument is nil.
	takesNil bool
}

func takes(minArgs, maxArgs int, call function) signature {
	return signature{minArgs: minArgs, maxArgs: maxArgs, call: call}
}

func (s signature) alsoNil() signature {
	s.takesNil = true
	return s
}

const many = math.MaxInt

// A method's name starts with a dot, and its receiver is its first argument.
var functions = map[string]signature{
	"len":      takes(1, 1, func(r *run, a []record.Value) record.Value { return record.Int(int64(r.length(a[0]))) }).alsoNil(),
	"type":     takes(1, 1, func(_ *run, a []record.Value) record.Value { return record.String(a[0].Kind().String()) }).alsoNil(),
	"string":   takes(1, 1, func(r *run, a []record.Value) record.Value { return record.String(r.format(a[0])) }),
	"toJSON":   takes(1, 1, toJSON).alsoNil(),
	"fromJSON": takes(1, 1, fromJSON),

	"int":   takes(1, 1, whole(truncate)),
	"floor": takes(1, 1, whole(floor)),
	"ceil":  takes(1, 1, whole(ceil)),
	"round": takes(1, 2, round),
	"float": takes(1, 1, func(r *run, a []record.Value) record.Value { return r.number(r.toNumber(a[0]), record.Float(0)) }),
	"abs":   takes(1, 1, func(r *run, a []record.Value) record.Value { return r.number(new(big.Rat).Abs(r.exact(a[0])), a[0]) }),
	"min":   takes(1, many, extreme(slices.MinFunc)).alsoNil(),
	"max":   takes(1, many, extreme(slices.MaxFunc)).alsoNil(),
	"mean":  takes(1, 1, mean),

	"upper":          takes(1, 1, func(r *run, a []record.Value) record.Value { return record.String(strings.ToUpper(r.text(a[0]))) }),
	"lower":          takes(1, 1, func(r *run, a []record.Value) record.Value { return record.String(strings.ToLower(r.text(a[0]))) }),
	"trim":           takes(1, 2, trim),
	"trimPrefix":     takes(2, 2, textEdit(strings.TrimPrefix)),
	"trimSuffix":     takes(2, 2, textEdit(strings.TrimSuffix)),
	"hasPrefix":      takes(2, 2, asFunction(textTest(strings.HasPrefix))).alsoNil(),
	"hasSuffix":      takes(2, 2, asFunction(textTest(strings.HasSuffix))).alsoNil(),
	"indexOf":        takes(2, 2, position(strings.Index)),
	"lastIndexOf":    takes(2, 2, position(strings.LastIndex)),
	"split":          takes(2, 3, split),
	"replace":        takes(3, 3, replace),
	"repeat":         takes(2, 2, repeat),
	"join":           takes(1, 2, join).alsoNil(),
	"extract":        {minArgs: 2, maxArgs: 2, prepare: extract},
	"replaceMatches": {minArgs: 3, maxArgs: 3, prepare: replaceMatches},

	"first":   takes(1, 1, func(r *run, a []record.Value) record.Value { return r.member(a[0], record.Int(0)) }),
	"last":    takes(1, 1, func(r *run, a []record.Value) record.Value { return r.member(a[0], record.Int(-1)) }),
	"get":     takes(2, 2, asFunction((*run).member)),
	"take":    takes(2, 2, func(r *run, a []record.Value) record.Value { return r.slice(a[0], null, a[1]) }),
	"sort":    takes(1, 2, sortList),
	"reverse": takes(1, 1, reverse),
	"uniq":    takes(1, 1, uniq),
	"concat":  takes(1, many, concat).alsoNil(),
	"flatten": takes(1, 1, func(r *run, a []record.Value) record.Value { return record.List(r.flatten(nil, r.weigh(a[0]))) }),
	"keys":    takes(1, 1, eachField(func(f record.Field) record.Value { return record.String(f.Name) })),
	"values":  takes(1, 1, eachField(func(f record.Field) record.Value { return f.Value })),

	"now":        takes(0, 0, func(*run, []record.Value) record.Value { return record.Timestamp(time.Now()) }).alsoNil(),
	"date":       takes(1, 2, parseDate),
	"duration":   takes(1, 1, parseDuration),
	".Format":    takes(2, 2, formatDate),
	".Year":      takes(1, 1, datePart(time.Time.Year)),
	".Month":     takes(1, 1, datePart(time.Time.Month)),
	".Day":       takes(1, 1, datePart(time.Time.Day)),
	".Weekday":   takes(1, 1, datePart(time.Time.Weekday)),
	".Hour":      takes(1, 1, datePart(time.Time.Hour)),
	".Minute":    takes(1, 1, datePart(time.Time.Minute)),
	".Second":    takes(1, 1, datePart(time.Time.Second)),
	".Unix":      takes(1, 1, datePart(time.Time.Unix)),
	".UnixMilli": takes(1, 1, datePart(time.Time.UnixMilli)),
	".Hours":     takes(1, 1, durationIn(time.Hour)),
	".Minutes":   takes(1, 1, durationIn(time.Minute)),
	".Seconds":   takes(1, 1, durationIn(time.Second)),
}

// Functions returns their names. A method's starts with a dot.
func Functions() []string {
	return slices.Concat(slices.Sorted(maps.Keys(loops)), slices.Sorted(maps.Keys(functions)))
}

func (c *compiler) call(n ast.Node, name string, written []ast.Node) node {
	if loops[name] != nil {
		return c.loop(name, written)
	}
	f, known := functions[name]
	if !known {
		if near := configparser.Nearest(name, Functions()); near != "" {
			failAt(n.Location(), "there is no function %s; did you mean %s?", name, near)
		}
		failAt(n.Location(), "there is no function %s; use one of: %s", name, strings.Join(Functions(), " "))
	}
	if receivers := strings.Count(name, "."); len(written) < f.minArgs {
		failAt(n.Location(), "%s has too few arguments: it needs %d", name, f.minArgs-receivers)
	} else if len(written) > f.maxArgs {
		failAt(n.Location(), "%s has too many arguments: it takes %d", name, f.maxArgs-receivers)
	}
	if f.prepare != nil {
		f.call = f.prepare(written)
	}
	nodes := c.compileAll(written)
	return func(r *run) record.Value {
		args := r.evaluateAll(nodes)
		if !f.takesNil && args[0].IsNull() {
			return null
		}
		return f.call(r, args)
	}
}

func asFunction(apply operator) function {
	return func(r *run, args []record.Value) record.Value { return apply(r, args[0], args[1]) }
}

func toJSON(r *run, args []record.Value) record.Value {
	inBrackets := r.format(record.List(args))
	return record.String(inBrackets[1 : len(inBrackets)-1])
}

func fromJSON(r *run, args []record.Value) record.Value {
	text := r.text(args[0])
	r.pay(len(text) * stepCost / 2) // two bytes can make a value
	v, err := new(jsonvalue.Decoder).Decode(args[0].Bytes())
	if err != nil {
		r.fail("the text is not JSON: %v", err)
	}
	return v
}

func whole(rounding func(*big.Rat) *big.Rat) function {
	return func(r *run, args []record.Value) record.Value { return r.number(rounding(r.toNumber(args[0]))) }
}

// present returns the arguments and the items of those that are lists, without nils.
func (r *run) present(args []record.Value) []record.Value {
	return slices.DeleteFunc(r.flatten(nil, r.weigh(record.List(args))), record.Value.IsNull)
}

func extreme(pick func([]record.Value, func(a, b record.Value) int) record.Value) function {
	return func(r *run, args []record.Value) record.Value {
		if items := r.present(args); len(items) > 0 {
			return pick(items, r.compare)
		}
		return null
	}
}

func mean(r *run, args []record.Value) record.Value {
	if items := r.present(args); len(items) > 0 {
		return divide(r, r.sum(items), record.Int(int64(len(items))))
	}
	return null
}

func textEdit(edit func(text, part string) string) function {
	return func(r *run, args []record.Value) record.Value {
		return record.String(edit(r.text(args[0]), r.text(args[1])))
	}
}

func trim(r *run, args []record.Value) record.Value {
	if len(args) == 1 {
		return record.String(strings.TrimSpace(r.text(args[0])))
	}
	r.pay(args[0].Len() * args[1].Len())
	return textEdit(strings.Trim)(r, args)
}

// position counts in characters, as slices do.
func position(index func(text, part string) int) function {
	return func(r *run, args []record.Value) record.Value {
		text := r.text(args[0])
		at := index(text, r.text(args[1]))
		if at > 0 {
			at = utf8.RuneCountInString(text[:at])
		}
		return record.Int(int64(at))
	}
}

func split(r *run, args []record.Value) record.Value {
	text, separator, limit := r.text(args[0]), r.text(args[1]), -1
	if len(args) > 2 {
		limit = r.integer(args[2])
	}
	r.pay(strings.Count(text, separator) * 2 * stepCost)
	parts := strings.SplitN(text, separator, min(limit, strings.Count(text, separator)+1))
	items := make([]record.Value, len(parts))
	for i, part := range parts {
		items[i] = record.String(part)
	}
	return record.List(items)
}

func replace(r *run, args []record.Value) record.Value {
	text, old, replacement := r.text(args[0]), r.text(args[1]), r.text(args[2])
	r.pay(strings.Count(text, old) * (4 + len(replacement)))
	return record.String(strings.ReplaceAll(text, old, replacement))
}

func repeat(r *run, args []record.Value) record.Value {
	text, times := r.text(args[0]), min(max(r.integer(args[1]), 0), budget)
	r.pay(len(text) * times)
	return record.String(strings.Repeat(text, times))
}

// join leaves out nils.
func join(r *run, args []record.Value) record.Value {
	separator := ""
	if len(args) > 1 {
		separator = r.text(args[1])
	}
	var parts []string
	for _, item := range r.items(args[0]) {
		if !item.IsNull() {
			r.pay(len(separator))
			parts = append(parts, r.format(item))
		}
	}
	return record.String(strings.Join(parts, separator))
}

func sortList(r *run, args []record.Value) record.Value {
	items := r.items(args[0])
	return r.sort(items, items, itemAt(args, 1))
}

func reverse(r *run, args []record.Value) record.Value {
	items := slices.Clone(r.items(args[0]))
	slices.Reverse(items)
	return record.List(items)
}

func uniq(r *run, args []record.Value) record.Value {
	type likeness struct {
		text   string
		number float64
	}
	var kept []record.Value
	seen := map[likeness][]record.Value{}
	for _, item := range r.items(args[0]) {
		like := likeness{number: item.Float()}
		r.pay(4 * stepCost)
		if !item.IsNumber() {
			like.text = r.format(item)
		}
		if !slices.ContainsFunc(seen[like], func(other record.Value) bool { return r.equal(item, other) }) {
			kept, seen[like] = append(kept, item), append(seen[like], item)
		}
	}
	return record.List(kept)
}

func concat(r *run, args []record.Value) record.Value {
	var all []record.Value
	for _, list := range args {
		all = append(all, r.items(list)...)
	}
	return record.List(all)
}

// flatten appends what is in a list that has been weighed.
func (r *run) flatten(flat []record.Value, list record.Value) []record.Value {
	for _, item := range r.items(list) {
		if item.Kind() == record.KindList {
			flat = r.flatten(flat, item)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

func eachField(part func(record.Field) record.Value) function {
	return func(r *run, args []record.Value) record.Value {
		var items []record.Value
		for _, f := range r.fields(args[0]) {
			items = append(items, part(f))
		}
		return record.List(items)
	}
}
