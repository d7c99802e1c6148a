package weaviate

import "vecsink/connector"

// Declare implements [connector.Declarer].
func (s *sink) Declare(c *connector.Capabilities) {
	c.Indexer = s
}
