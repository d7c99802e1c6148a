package kafka

import "vecsink/connector"

// Declare implements [connector.Declarer].
func (s *sink) Declare(c *connector.Capabilities) {
	c.CheckCollection = s.CheckCollection
	c.CheckTenants = s.CheckTenants
	c.MapsTombstones = true
	c.Probe = s.Probe
}
