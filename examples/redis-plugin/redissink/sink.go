// Package redissink keeps each collection in one hash of Redis, from an object's ID to its
// fields and vector. A second hash has the names that were seen, and the vector's length.
package redissink

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/redis/go-redis/v9"

	"vecsink/connector"
)

const (
	urlKey      = "redis.url"
	passwordKey = "redis.password"
)

// Sink describes the plugin.
var Sink = connector.Plugin[connector.Sink]{
	Class: "com.example.RedisSinkConnector",
	Doc:   "Writes to hashes in Redis or Valkey.",
	Keys: []connector.Key{
		{Name: urlKey, Type: connector.String, Default: "redis://localhost:6379", Prominent: true, Address: true, Doc: "The server. `rediss://` turns TLS on."},
		{Name: passwordKey, Type: connector.Password, Prominent: true, Doc: "The password."},
		connector.AutoCreate,
	},
	New: newSink,
}

type sink struct {
	options    *redis.Options
	autoCreate bool
	host       *connector.Host
	client     *redis.Client // nil until Open

	mu      sync.Mutex
	schemas map[string]schema // by collection
}

func newSink(config connector.Config) (connector.Sink, error) {
	options, err := redis.ParseURL(config.String(urlKey))
	if err != nil { // err is not shown, as it would quote the address with its password
		return nil, connector.Faultf(urlKey, "use an address such as redis://localhost:6379")
	}
	if config.Has(passwordKey) {
		options.Password = config.String(passwordKey)
	}
	// The task retries, and bounds each call through its context.
	options.MaxRetries, options.ContextTimeoutEnabled, options.ReadTimeout, options.WriteTimeout = -1, true, -1, -1
	return &sink{options: options, autoCreate: config.Bool(connector.AutoCreate.Name), host: config.Host, schemas: map[string]schema{}}, nil
}

func (s *sink) Open(ctx context.Context) error {
	if s.client == nil {
		s.client = redis.NewClient(s.options)
	}
	return classify(s.client.Ping(ctx).Err())
}

func (s *sink) Close() error {
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}

// classify marks the errors that need a person. All others are retried.
func classify(err error) error {
	if redis.HasErrorPrefix(err, "NOAUTH") || redis.HasErrorPrefix(err, "WRONGPASS") || redis.HasErrorPrefix(err, "NOPERM") {
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s", err, passwordKey))
	}
	return err
}

func objectsKey(collection string) string { return "vecsink:objects:" + collection }

// Prepare refuses what cannot be stored, before it can overwrite a good version within a batch.
func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	switch {
	case doc.Tenant != "":
		return connector.Fatal.Mark(errors.New("this sink has no tenants; remove the tenant key"))
	case doc.Delete:
		return nil
	case len(doc.Vectors) > 1 || len(doc.Vectors) == 1 && (doc.Vectors[0].Name != "" || doc.Vectors[0].Dense == nil):
		return connector.BadRecord.Mark(errors.New("this sink takes one unnamed vector; use vector.field.name"))
	default:
		return s.fit(ctx, doc)
	}
}

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	pipe := s.client.Pipeline()
	for _, doc := range batch {
		if doc.Delete {
			pipe.HDel(ctx, objectsKey(doc.Collection), doc.ID.String())
		} else {
			pipe.HSet(ctx, objectsKey(doc.Collection), doc.ID.String(), encode(doc))
		}
	}
	_, err := pipe.Exec(ctx)
	return nil, classify(err)
}
