package pgvector

import "vecsink/connector"

// Declare implements [connector.Declarer].
func (s *sink) Declare(c *connector.Capabilities) {
	c.CheckTenants = s.CheckTenants
	c.PrepareBatch = s.PrepareAll
}
