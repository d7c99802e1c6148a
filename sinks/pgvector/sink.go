package pgvector

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"vecsink/connector"
	"vecsink/internal/network/tlsconfig"
	"vecsink/internal/network/webclient"
	"vecsink/internal/schema"
)

// callTimeout bounds the calls whose context has no deadline.
const callTimeout = 2 * time.Minute

type sink struct {
	settings
	client        *client // nil until Open
	schemas       *schema.Manager[*table, *row]
	defaultVector schema.DefaultVectorField
}

func newSink(config connector.Config) (connector.Sink, error) {
	settings, err := readSettings(config)
	if err != nil {
		return nil, err
	}
	s := &sink{settings: settings, defaultVector: schema.DefaultVectorField{Name: unnamedVector}}
	s.schemas = schema.NewManager(s, "table", s.policy, config.Host)
	return s, nil
}

func (s *sink) CheckTenants() error {
	return errors.New("PostgreSQL has no tenants; keep the tenant as a field, or give each a table with collection.mapping")
}

func (s *sink) Open(ctx context.Context) error {
	if s.client == nil {
		config, err := s.connectionConfig()
		if err != nil {
			return connector.Fatal.Mark(err)
		}
		s.client = &client{
			config: config, host: s.config.Host, limit: s.config.Int(maxConnectionsKey),
			server: net.JoinHostPort(s.host, strconv.Itoa(int(s.port))), login: s.login(),
		}
	}
	rows, err := s.query(ctx, statement{sql: "SELECT current_schema(), current_setting('server_version_num')::int / 10000"})
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", urlKey, err)
	}
	const oldest = 12 // the first whose catalog describes generated columns
	if major, _ := strconv.Atoi(string(rows[0][1])); major < oldest {
		return connector.Fatal.Mark(fmt.Errorf("vecsink needs PostgreSQL %d or later, and the server is %d; upgrade it", oldest, major))
	}
	s.namespace = cmp.Or(s.namespace, string(rows[0][0]))
	if s.namespace == "" {
		return connector.Fatal.Mark(fmt.Errorf("the user's search path has no schema; set %s", schemaKey))
	}
	return nil
}

// login returns a key that is equal for two sinks only if they may share connections.
func (s *sink) login() string {
	login := fmt.Sprintf("%#v", s.address)
	for _, key := range tlsKeys.Keys() {
		login += strconv.Quote(s.config.String(key.Name))
	}
	return login
}

func (s *sink) connectionConfig() (*pgconn.Config, error) {
	c, err := pgconn.ParseConfig("host=localhost sslmode=disable")
	if err != nil {
		return nil, err
	}
	c.Host, c.Port, c.Database, c.User, c.Password, c.Fallbacks = s.host, s.port, s.database, s.user, s.password, nil
	c.ChannelBinding = cmp.Or(s.channelBinding, "prefer")
	c.ConnectTimeout = 30 * time.Second
	c.RuntimeParams = map[string]string{"application_name": "vecsink", "client_encoding": "UTF8"}
	maps.Copy(c.RuntimeParams, s.parameters)
	if s.secured {
		c.TLSConfig, err = tlsKeys.New(s.config)
		if err != nil {
			return nil, err
		}
		c.TLSConfig = tlsconfig.ForHost(c.TLSConfig, s.host)
	}
	return c, nil
}

func (s *sink) Close() error {
	if s.client != nil {
		connections.closeIdle(s.client.login)
	}
	return nil
}

// classify marks an error with its class. It blames the record only where the SQLSTATE says so.
func classify(err error) error {
	if err == nil {
		return nil
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return webclient.Untrusted(err, string(tlsKeys)+"ssl.truststore.certificates")
	}
	refusal, answered := errors.AsType[*pgconn.PgError](err)
	if !answered {
		if strings.Contains(err.Error(), "server refused TLS connection") {
			return connector.Fatal.Mark(fmt.Errorf("%w; on a network that you trust, add ?sslmode=disable to %s", err, urlKey))
		}
		return err
	}
	if refusal.Hint != "" {
		err = fmt.Errorf("%w. %s", err, refusal.Hint)
	}
	if refusal.Code == "42704" && (strings.Contains(refusal.Message, `"hnsw"`) || strings.Contains(refusal.Message, "halfvec")) {
		err = fmt.Errorf("%w; an index needs pgvector 0.5 or later, and 0.7 above %d dimensions, so run ALTER EXTENSION vector UPDATE or set %s=none", err, maxIndexed, indexKey)
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch code, class := refusal.Code, refusal.Code[:min(2, len(refusal.Code))]; {
	case class == "28", class == "3D", class == "3F", class == "42", class == "0A", connecting && class == "22": // a login, a database, a schema, a right, a feature
		return connector.Fatal.Mark(err)
	case class == "21", class == "22", class == "23", code == "P0001": // the data, a constraint, a trigger's RAISE
		return connector.BadRecord.Mark(err)
	case code == "54000" && !strings.Contains(refusal.Message, "wraparound") && !strings.Contains(refusal.Message, "cannot extend"): // a row too large
		return connector.BadRecord.Mark(err)
	case code == "57014": // the statement_timeout that came from the deadline
		return fmt.Errorf("%w: %w", context.DeadlineExceeded, err)
	default:
		return err
	}
}
