package transforms

import (
	"fmt"
	"strings"

	"vecsink/connector"
)

var syntaxKey = connector.Key{
	Name: "field.syntax.version", Type: connector.String, Default: "V1", Choices: []string{"V1", "V2"},
	Doc: "With `V1` a name is one top-level field. With `V2` dots lead into nested objects, and backticks quote a name that holds dots.",
}

// parsePath reads text, from the named key, in the syntax that config chooses.
func parsePath(config connector.Config, key, text string) (path, error) {
	if config.String(syntaxKey.Name) == "V1" {
		return path{text}, nil
	}
	var steps path
	for rest, more := text, true; more; {
		var step string
		if strings.HasPrefix(rest, "`") {
			var closed bool
			step, rest, closed = cutQuoted(rest[1:])
			if !closed {
				return nil, connector.Faultf(key, "%q has a backtick that is never closed; the closing one comes before a dot or at the end", text)
			}
			rest, more = strings.CutPrefix(rest, ".")
		} else {
			step, rest, more = strings.Cut(rest, ".")
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// cutQuoted reads up to the backtick that ends a step. One before a dot is part of
// the name only after a backslash; any other always is.
func cutQuoted(text string) (name, rest string, closed bool) {
	for {
		part, after, found := strings.Cut(text, "`.")
		if !found {
			part, closed = strings.CutSuffix(text, "`")
			return name + part, "", closed && !strings.HasSuffix(part, `\`)
		}
		part, escaped := strings.CutSuffix(part, `\`)
		if !escaped {
			return name + part, "." + after, true
		}
		name, text = name+part+"`.", after
	}
}

// parsePaths reads a list of paths.
func parsePaths(config connector.Config, key string) ([]path, error) {
	texts := config.List(key)
	paths := make([]path, len(texts))
	for i, text := range texts {
		var err error
		paths[i], err = parsePath(config, key, text)
		if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// notEmpty is the Check of a required list, which commas alone would satisfy.
func notEmpty(list string) error {
	if len(connector.SplitList(list)) == 0 {
		return fmt.Errorf("%q names nothing", list)
	}
	return nil
}

// cutPair splits "left:right". ok is false unless there are exactly two parts.
func cutPair(text string) (left, right string, ok bool) {
	left, right, _ = strings.Cut(text, ":")
	left, right = strings.TrimSpace(left), strings.TrimSpace(right)
	return left, right, left != "" && right != "" && !strings.Contains(right, ":")
}
