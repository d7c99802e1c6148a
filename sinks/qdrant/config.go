// Package qdrant writes documents to Qdrant.
package qdrant

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"unicode/utf8"

	pb "github.com/qdrant/go-client/qdrant"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

const (
	urlKey        = "qdrant.grpc.url"
	apiKeyKey     = "qdrant.api.key"
	collectionKey = "qdrant.collection.name"
	trustKey      = "qdrant.ssl.truststore.certificates"
	formatKey     = "qdrant.message.format"
	keyFieldKey   = "qdrant.key.field"
	distanceKey   = "qdrant.distance"
	orderingKey   = "qdrant.write.ordering"

	formatPoint  = "point"
	formatRecord = "record"
)

// The keys that every connector has, and that Qdrant's own connector lacks.
var (
	collectionKeys = []string{"collection.mapping", "collection.topic.map"}
	recordKeys     = append([]string{"document.id.strategy", "vector.strategy"}, collectionKeys...)
)

// Sink is the Qdrant sink, under the class name and keys of Qdrant's own connector.
var Sink = connector.Plugin[connector.Sink]{
	Class: "io.qdrant.kafka.QdrantSinkConnector",
	Doc:   "Writes to Qdrant.",
	Keys: []connector.Key{
		{Name: urlKey, Type: connector.String, Default: "http://localhost:6334", Prominent: true, Address: true, Doc: "The gRPC address. `https` turns TLS on, and no port means 6334."},
		{Name: apiKeyKey, Type: connector.Password, Prominent: true, Doc: "The API key or token."},
		webclient.TrustKey(trustKey),
		{Name: collectionKey, Type: connector.String, Affects: connector.OnCollections, Effective: pointsCollection, Prominent: true, Check: checkCollection, Doc: "The one collection to write to, whatever a message's `collection_name` says."},
		{
			Name: formatKey, Type: connector.String, Affects: connector.OnIDs, Effective: effectiveFormat, Choices: []string{formatPoint, formatRecord}, Prominent: true,
			Doc: "`point` takes the messages of Qdrant's own connector, and `delete.enabled` then defaults to `true`. `record` takes any object. " +
				"Unset, it is `record` if the config sets `" + strings.Join(recordKeys, "` or `") + "`, and else `point`.",
		},
		{Name: keyFieldKey, Type: connector.String, Affects: connector.OnContent, Default: "kafka_key", Doc: "The payload field that gets the key from which the ID was made. Empty stores none."},
		{Name: distanceKey, Type: connector.String, Default: "Cosine", Choices: []string{"Cosine", "Dot", "Euclid", "Manhattan"}, Doc: "The metric of vectors that are added."},
		{
			Name: orderingKey, Type: connector.String, Default: "Medium", Choices: []string{"Weak", "Medium", "Strong"},
			Doc: "Which replica of a cluster orders writes: any, an elected leader, or a permanent one.",
		},
		connector.AutoCreate,
		connector.AutoEvolve,
	},
	New: newSink,
	Implies: func(config connector.Config) map[string]string {
		implied := map[string]string{}
		if config.Has(collectionKey) {
			implied[collectionKeys[0]] = config.String(collectionKey)
		}
		if takesPoints(config) {
			implied["delete.enabled"] = "true"
		}
		return implied
	},
}

// takesPoints goes by the config alone, so that no record is taken for a point by its looks.
func takesPoints(config connector.Config) bool {
	if config.Has(formatKey) {
		return config.String(formatKey) == formatPoint
	}
	return !slices.ContainsFunc(recordKeys, config.Given)
}

func effectiveFormat(config connector.Config) string {
	if takesPoints(config) {
		return formatPoint
	}
	return formatRecord
}

// pointsCollection is empty for records, where the key is only the default of collection.mapping.
func pointsCollection(config connector.Config) string {
	if takesPoints(config) {
		return config.String(collectionKey)
	}
	return ""
}

type settings struct {
	host    *connector.Host
	address string
	tls     *tls.Config // nil without TLS
	apiKey  string

	points, pointsDeclared bool
	onlyCollection         string
	keyField               string

	distance pb.Distance
	ordering *pb.WriteOrdering
}

func readSettings(config connector.Config) (settings, error) {
	s := settings{
		host: config.Host, apiKey: config.String(apiKeyKey),
		points: takesPoints(config), pointsDeclared: config.Has(formatKey),
		onlyCollection: config.String(collectionKey), keyField: config.String(keyFieldKey),
		distance: pb.Distance(pb.Distance_value[config.String(distanceKey)]),
		ordering: &pb.WriteOrdering{Type: pb.WriteOrderingType(pb.WriteOrderingType_value[config.String(orderingKey)])},
	}
	faults := []error{s.readAddress(config), webclient.CheckAPIKey(apiKeyKey, s.apiKey)}
	for _, key := range collectionKeys {
		if config.Given(key) && s.onlyCollection != "" {
			faults = append(faults, connector.Faultf(key, "set only one of %s and %s", key, collectionKey))
		} else if config.Given(key) && s.points {
			faults = append(faults, connector.Faultf(key, "a point names its own collection; to overrule that, set %s", collectionKey))
		}
	}
	if s.points && config.Given(recordKeys[0]) {
		faults = append(faults, connector.Faultf(recordKeys[0], "a point has its own ID; leave this key out, or set %s=%s", formatKey, formatRecord))
	}
	return s, errors.Join(faults...)
}

func (s *settings) readAddress(config connector.Config) error {
	u, err := webclient.ParseURL(urlKey, config.String(urlKey), "http://localhost:6334")
	switch {
	case err != nil:
		return err
	case u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "":
		return connector.Faultf(urlKey, "give only the scheme, host and port; a key goes in %s", apiKeyKey)
	case u.Scheme == "https":
		s.tls, err = webclient.ParseTrust(trustKey, config.String(trustKey))
	case config.Has(trustKey):
		err = connector.Faultf(trustKey, "certificates are for TLS, but %s does not start with https", urlKey)
	}
	s.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "6334"))
	return err
}

// checkName holds for what Qdrant makes a folder of.
func checkName(what, name string, longest int) error {
	if len(name) > longest || !utf8.ValidString(name) || strings.ContainsAny(name, "<>:\"/\\|?*\x00\x1f") {
		return fmt.Errorf(`%.80q is not a %s's name, which has at most %d bytes and none of < > : " / \ | ? *`, name, what, longest)
	}
	return nil
}

func checkCollection(name string) error {
	if name == "" || name == "." || name == ".." {
		return fmt.Errorf("%q is not a collection's name", name)
	}
	return checkName("collection", name, 255)
}

func (s *settings) CheckCollection(name string) error {
	if s.points {
		return nil
	}
	return checkCollection(name)
}

func (*settings) CheckTenants() error {
	return errors.New("Qdrant keeps no tenants apart, so one ID would be one point for all; make the tenant part of the key, and filter by a payload field")
}
