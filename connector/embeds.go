package connector

import "strings"

// Embeds reports whether the connector's vector strategy is one that makes vectors from text, as its name tells.
func (c Config) Embeds() bool {
	class := c.GivenAs("vector.strategy")
	return strings.Contains(strings.ToLower(class[strings.LastIndexByte(class, '.')+1:]), "embedding")
}
