// Package qdrant writes documents to Qdrant.
package qdrant

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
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
				"Unset, it is `record` if the config sets `document.id.strategy`, `vector.strategy`, `collection.mapping` or `collection.topic.map`, and otherwise `point`.",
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
	Defaults: func(config connector.Config) connector.Defaults {
		return connector.Defaults{Collection: config.String(collectionKey), Deletes: takesPoints(config)}
	},
}

// takesPoints reports whether messages are in the format of Qdrant's own connector. It decides by
// the config alone, so that no ordinary record is mistaken for a point. A config that uses
// settings which that connector lacks is for ordinary records.
func takesPoints(config connector.Config) bool {
	if config.Has(formatKey) {
		return config.String(formatKey) == formatPoint
	}
	chosen := config.Host.Chosen
	return !chosen.IDStrategy && !chosen.VectorStrategy && !chosen.Collections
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
	return s, errors.Join(s.readAddress(config), webclient.CheckAPIKey(apiKeyKey, s.apiKey), s.checkChoices(config.Host.Chosen))
}

// checkChoices refuses the settings of every connector that contradict this sink's own.
func (s *settings) checkChoices(chosen connector.Choices) error {
	var faults []error
	if chosen.Collections && s.onlyCollection != "" {
		faults = append(faults, connector.Faultf(collectionKey, "set only one of this key, collection.mapping and collection.topic.map"))
	} else if chosen.Collections && s.points {
		faults = append(faults, connector.Faultf(formatKey, "a point names its own collection, so remove collection.mapping and collection.topic.map; to overrule it, set %s", collectionKey))
	}
	if chosen.IDStrategy && s.points {
		faults = append(faults, connector.Faultf(formatKey, "a point has its own ID; remove document.id.strategy, or set this key to %s", formatRecord))
	}
	return errors.Join(faults...)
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

// checkName checks a name that Qdrant uses for a folder.
func checkName(what, name string, maxBytes int) error {
	if len(name) > maxBytes || !utf8.ValidString(name) || strings.ContainsAny(name, "<>:\"/\\|?*\x00\x1f") {
		return fmt.Errorf(`%.80q is not a %s's name, which has at most %d bytes and none of < > : " / \ | ? *`, name, what, maxBytes)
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
