package connector

import "strings"

// Embeds reports whether the connector's vector strategy is one that makes vectors from text, as its name tells.
func (c Config) Embeds() bool {
	return strings.Contains(strings.ToLower(SimpleName(c.GivenAs("vector.strategy"))), "embedding")
}
