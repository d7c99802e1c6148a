package weaviate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"vecsink/connector"
)

// A shard is a collection or, with multi-tenancy, one tenant of it.
type shard struct{ collection, tenant string }

var tenantAbsent = regexp.MustCompile(`tenant not (found|active)`)

type tenantDefinition struct {
	Name   string `json:"name"`
	Status string `json:"activityStatus"`
}

// activeStatus is the spelling that every version of Weaviate accepts. Newer ones answer "ACTIVE".
const activeStatus = "HOT"

// ensureTenants creates or activates each tenant, for collections that do not do so themselves.
func (s *sink) ensureTenants(ctx context.Context, shards []shard) error {
	seen := map[shard]bool{}
	for _, sh := range shards {
		if seen[sh] {
			continue
		}
		seen[sh] = true
		exists, err := s.client.activateTenant(ctx, sh)
		switch {
		case err == nil && !exists && !s.policy.AutoCreate:
			err = connector.Fatal.Mark(fmt.Errorf("the tenant %q of %s does not exist; create it, or set %s=true", sh.tenant, sh.collection, connector.AutoCreate.Name))
		case err == nil && !exists:
			err = s.client.setTenant(ctx, http.MethodPost, sh)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *client) activateTenant(ctx context.Context, sh shard) (exists bool, err error) {
	var tenant tenantDefinition
	address := c.endpoint(nil, "schema", sh.collection, "tenants", sh.tenant)
	if c.version.has(tenantStatus) {
		err = c.call(ctx, http.MethodGet, address, nil, &tenant)
	} else {
		err = c.call(ctx, http.MethodHead, address, nil, nil) // activating an active tenant does no harm
	}
	switch {
	case errors.Is(err, errNotFound):
		return false, nil
	case err != nil || tenant.Status == activeStatus || tenant.Status == "ACTIVE":
		return true, err
	default:
		return true, c.setTenant(ctx, http.MethodPut, sh)
	}
}

// setTenant creates (POST) or activates (PUT) a tenant. It reads the collection first, because these calls
// take no alias.
func (c *client) setTenant(ctx context.Context, method string, sh shard) error {
	target, err := c.readCollection(ctx, sh.collection)
	if err != nil {
		return err
	}
	return c.changeSchema(ctx, method, c.endpoint(nil, "schema", target.name, "tenants"), []tenantDefinition{{sh.tenant, activeStatus}})
}
