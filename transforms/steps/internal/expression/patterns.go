package expression

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"

	"vecsink/record"
)

const maxPatternStates = 5000

// A pattern is a regular expression, whose time is at most its states times the text's length.
type pattern struct {
	*regexp.Regexp
	costPerByte int
}

func compilePattern(n ast.Node) pattern {
	literal, ok := n.(*ast.StringNode)
	if !ok {
		failAt(n.Location(), "a pattern must be written out, in quotes")
	}
	return newPattern(n, literal.Value)
}

func newPattern(n ast.Node, text string) pattern {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		failAt(n.Location(), "not a pattern in RE2 syntax, which has no lookaround or backreferences: %v", err)
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil || len(program.Inst) > maxPatternStates {
		failAt(n.Location(), "the pattern has more than the limit of %d states; shorten it or its repeat counts", maxPatternStates)
	}
	return pattern{regexp.MustCompile(text), len(program.Inst) * (1 + program.NumCap/32)}
}

func (p pattern) paidText(r *run, v record.Value) string {
	text := r.text(v)
	r.pay(len(text) * p.costPerByte)
	return text
}

// extract gives the first match's first group, or the whole match if the pattern has none.
func extract(args []ast.Node) function {
	p := compilePattern(args[1])
	return func(r *run, args []record.Value) record.Value {
		groups := p.FindStringSubmatch(p.paidText(r, args[0]))
		if groups == nil {
			return null
		}
		return record.String(groups[min(1, len(groups)-1)])
	}
}

// replaceMatches searches by itself, since each of the library's searches may read to the
// text's end, and nothing could stop them. A search starts one character early, so that ^ and \b hold.
func replaceMatches(args []ast.Node) function {
	first := compilePattern(args[1])
	later := newPattern(args[1], "(?s:.)("+first.String()+")")
	return func(r *run, args []record.Value) record.Value {
		text, replacement := first.paidText(r, args[0]), r.text(args[2])
		references := strings.Count(replacement, "$")
		var out []byte
		done := 0
		reader := &paidReader{run: r, cost: later.costPerByte}
		for match, isFirst := first.FindStringSubmatchIndex(text), true; match != nil; isFirst = false {
			out = append(out, text[done:match[0]]...)
			r.pay(4*stepCost + len(replacement) + references*(match[1]-match[0]))
			if match[1] > done || isFirst {
				out = first.ExpandString(out, replacement, text, match)
			}
			done = match[1]
			from := done
			if match[1] > match[0] {
				_, width := utf8.DecodeLastRuneInString(text[:done])
				from -= width
			}
			reader.Reset(text[from:])
			match = later.FindReaderSubmatchIndex(reader)
			if match != nil {
				match = match[2:]
			}
			for i := range match {
				if match[i] >= 0 {
					match[i] += from
				}
			}
		}
		return record.String(record.Alias(append(out, text[done:]...)))
	}
}

type paidReader struct {
	strings.Reader
	run  *run
	cost int
}

func (p *paidReader) ReadRune() (rune, int, error) {
	p.run.pay(p.cost)
	return p.Reader.ReadRune()
}
