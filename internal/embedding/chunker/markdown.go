package chunker

import "strings"

// markdownBoundaries prefers headings, the higher levels first, to the boundaries of prose.
var markdownBoundaries = append([]boundary{beforeHeading(1), beforeHeading(2), beforeHeading(3), beforeHeading(6)}, proseBoundaries...)

// beforeHeading returns the boundary before headings of up to that level. It skips fenced code.
func beforeHeading(level int) boundary {
	return func(text string) int {
		at, fenced := 0, false
		for line := range strings.Lines(text) {
			title := strings.TrimLeft(line, "#")
			if marks := len(line) - len(title); at > 0 && !fenced && marks > 0 && marks <= level && strings.HasPrefix(title, " ") {
				break
			}
			if strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~") {
				fenced = !fenced
			}
			at += len(line)
		}
		return at
	}
}
