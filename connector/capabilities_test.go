package connector_test

import (
	"context"
	"errors"
	"fmt"

	"vecsink/connector"
)

// An archive is a sink that can list its objects only if its config says so.
type archive struct {
	connector.Sink
	listable bool
}

func (archive) Scan(context.Context, string, string, func([]connector.Object) error) error {
	return nil
}

func (a archive) Declare(c *connector.Capabilities) {
	c.CheckTenants = func() error { return errors.New("an archive has no tenants") }
	if !a.listable {
		c.Scanner = nil
	}
}

// A sink's methods give it capabilities, and its Declare adds others or withdraws them.
func ExampleDeclarer() {
	for _, listable := range []bool{true, false} {
		c := connector.CapabilitiesOf(archive{listable: listable})
		fmt.Println(c.Scanner != nil, c.Searcher != nil, c.CheckTenants())
	}
	// Output:
	// true false an archive has no tenants
	// false false an archive has no tenants
}
