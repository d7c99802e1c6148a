// Package pgvector writes documents to PostgreSQL tables with pgvector columns.
package pgvector

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/embedding/chunked"
	"vecsink/internal/network/tlsconfig"
	"vecsink/internal/schema"
)

const (
	urlKey            = "connection.url"
	userKey           = "connection.user"
	passwordKey       = "connection.password"
	maxConnectionsKey = "connection.max.count"
	layoutKey         = "table.layout"
	schemaKey         = "table.schema"
	idColumnKey       = "table.id.column"
	textFieldKey      = "table.text.fields"
	indexKey          = "table.index"
	metricKey         = "table.metric"

	tlsKeys = tlsconfig.Prefix("connection.")
)

// Sink is the pgvector sink.
var Sink = connector.Plugin[connector.Sink]{
	Class: "PgvectorSinkConnector",
	Doc:   "Writes to PostgreSQL with pgvector. A collection is a table.",
	Keys: append([]connector.Key{
		{Name: urlKey, Type: connector.String, Required: true, Prominent: true, Address: true, Doc: "`postgres://host:5432/database`, or the same as a JDBC URL. " +
			"A host other than this machine is reached over verified TLS, unless the URL has `?sslmode=disable`."},
		{Name: userKey, Type: connector.String, Prominent: true, Doc: "The user, if the URL names none."},
		{Name: passwordKey, Type: connector.Password, Prominent: true, Doc: "The user's password."},
		{
			Name: maxConnectionsKey, Type: connector.Int, Default: "20", Check: connector.Between(1, 10_000),
			Doc: "Maximum number of connections that a worker holds to the server, for all of its connectors together. One connector uses up to three quarters of them.",
		},
		{
			Name: layoutKey, Type: connector.String, Affects: connector.OnCollections, Default: "columns", Choices: slices.Sorted(maps.Keys(frameworks)), Prominent: true,
			Doc: "`columns` gives each field a typed column. The others are the tables that those frameworks read as their own.",
		},
		{Name: schemaKey, Type: connector.String, Doc: "The schema of the tables. Unset, it is the first on the user's search path."},
		{Name: idColumnKey, Type: connector.String, Affects: connector.OnIDs, Doc: "The unique column that holds the ID. Unset, it is the primary key."},
		{Name: textFieldKey, Type: connector.List, Affects: connector.OnContent, Default: chunked.TextProperty + ",text,content", Doc: "In a framework's layout, the first of these fields that has text goes into the text column."},
		{Name: indexKey, Type: connector.String, Default: "hnsw", Choices: []string{"hnsw", "none"}, Doc: "The index that a new vector column gets. A large first load is much faster with `none` and an index made afterwards."},
		{Name: metricKey, Type: connector.String, Default: "cosine", Choices: slices.Sorted(maps.Keys(metrics)), Doc: "The metric of a new index, and of searches in a column that has none."},
		connector.AutoCreate,
		connector.AutoEvolve,
	}, tlsKeys.Keys()...),
	New: newSink,
}

// A metric is one of pgvector's distances.
type metric struct {
	class, operator string // class ends the name of the index's operator class
	score           func(distance float64) float64
}

var metrics = map[string]metric{
	"cosine":        {"_cosine_ops", "<=>", func(d float64) float64 { return 1 - d }},
	"l2":            {"_l2_ops", "<->", func(d float64) float64 { return 1 / (1 + d) }},
	"inner-product": {"_ip_ops", "<#>", func(d float64) float64 { return -d }},
}

type settings struct {
	address
	config     connector.Config
	framework  framework
	idColumn   string
	textFields []string
	indexed    bool
	metric     metric
	policy     schema.Policy
}

// An address is what the connection keys say.
type address struct {
	host, database, user, password, namespace string
	port                                      uint16
	secured                                   bool
	channelBinding                            string
	parameters                                map[string]string
}

func readSettings(config connector.Config) (settings, error) {
	s := settings{
		config:     config,
		framework:  frameworks[config.String(layoutKey)],
		idColumn:   config.String(idColumnKey),
		textFields: config.List(textFieldKey),
		indexed:    config.String(indexKey) != "none",
		metric:     metrics[config.String(metricKey)],
		policy:     schema.ReadPolicy(config),
	}
	var err error
	s.address, err = parseAddress(config.String(urlKey), tlsKeys.HasTrustStore(config) || tlsKeys.HasKeyStore(config))
	s.user = cmp.Or(config.String(userKey), s.user)
	s.password = cmp.Or(config.String(passwordKey), s.password)
	s.namespace = cmp.Or(config.String(schemaKey), s.namespace)
	if err == nil && s.user == "" {
		err = connector.Faultf(userKey, "a value is required, since %s names no user", urlKey)
	}
	return s, errors.Join(err, tlsKeys.Check(config))
}

// parseAddress parses the URL itself, because pgx would take passwords from the worker's environment and
// files, and quote the URL in errors. No error here quotes any part of it.
func parseAddress(text string, hasCertificates bool) (a address, err error) {
	malformed := connector.Faultf(urlKey, "use an address with one host, such as postgres://localhost:5432/shop, and give the password in %s", passwordKey)
	u, err := url.Parse(strings.TrimPrefix(text, "jdbc:"))
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Hostname() == "" || strings.Contains(u.Host, ",") || u.Fragment != "" {
		return a, malformed
	}
	port, portErr := strconv.ParseUint(cmp.Or(u.Port(), "5432"), 10, 16)
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil || portErr != nil || port == 0 {
		return a, malformed
	}
	a = address{host: u.Hostname(), port: uint16(port), database: strings.TrimPrefix(u.Path, "/"), user: u.User.Username(), parameters: map[string]string{}}
	a.password, _ = u.User.Password()
	a.secured = hasCertificates || a.host != "localhost" && !net.ParseIP(a.host).IsLoopback()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch value := query.Get(name); strings.ToLower(name) {
		case "user":
			a.user = value
		case "password":
			a.password = value
		case "currentschema":
			a.namespace, _, _ = strings.Cut(value, ",")
		case "options":
			a.parameters["options"] = value
		case "application_name", "applicationname":
			a.parameters["application_name"] = value
		case "channel_binding", "channelbinding":
			a.channelBinding = value
		case "ssl", "sslmode":
			switch value {
			case "disable", "false":
				a.secured = false
			case "require", "verify-ca", "verify-full", "true", "":
				a.secured = true
			case "allow", "prefer":
			default:
				return a, connector.Faultf(urlKey, "sslmode is disable or verify-full, which require and verify-ca also mean here")
			}
		case "connect_timeout", "connecttimeout", "sockettimeout", "tcpkeepalive", "rewritebatchedinserts", "stringtype", "preparethreshold":
		default:
			return a, connector.Faultf(urlKey, "it has a parameter other than sslmode, user, password, currentSchema, options, application_name "+
				"and channel_binding; certificates go in the connection.ssl.* keys")
		}
	}
	return a, nil
}
