package elasticsearch

import "vecsink/connector"

// Declare implements [connector.Declarer].
func (s *sink) Declare(c *connector.Capabilities) {
	c.CheckCollection = s.CheckCollection
	c.CheckTenants = s.CheckTenants
	c.MapsTombstones = s.nulls == "fail" // they are all refused, so none needs an ID
}
