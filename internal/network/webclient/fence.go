package webclient

import (
	"net/http"

	"vecsink/connector"
)

// Behind puts the connections of a client that writes to a store behind its task's fence, and returns it.
func (c *Client) Behind(fence *connector.Fence) *Client {
	c.Transport.(*http.Transport).DialContext = fence.Dial
	return c
}
