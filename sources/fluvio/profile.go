package fluvio

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// An endpoint is how to reach a cluster.
type endpoint struct {
	address string
	tls     *tls.Config // nil for none
	domain  string
	local   bool
}

// profiles is the file of Fluvio's own tools.
type profiles struct {
	Current string `toml:"current_profile"`
	Profile map[string]struct{ Cluster string }
	Cluster map[string]struct {
		Endpoint, Addr string
		Local          bool `toml:"use_spu_local_address"`
		TLS            profileTLS
	}
}

type profileTLS struct {
	Policy string `toml:"tls_policy"`
	Source string `toml:"tls_source"`
	Certs  struct {
		Domain, Key, Cert string
		Authority         string `toml:"ca_cert"`
	}
}

func readProfile(name string) (endpoint, error) {
	home, _ := os.UserHomeDir()
	path := cmp.Or(os.Getenv("FLV_PROFILE_PATH"), filepath.Join(home, ".fluvio", "config"))
	text, err := os.ReadFile(path)
	if err != nil {
		return endpoint{}, fmt.Errorf("set %s, or give the worker a Fluvio profile: %w", addressKey, err)
	}
	var file profiles
	if err := toml.Unmarshal(text, &file); err != nil {
		return endpoint{}, fmt.Errorf("%s is not a Fluvio config: %w", path, err)
	}
	name = cmp.Or(name, file.Current)
	cluster := file.Cluster[file.Profile[name].Cluster]
	e := endpoint{address: cmp.Or(cluster.Endpoint, cluster.Addr), domain: cluster.TLS.Certs.Domain, local: cluster.Local}
	if e.address == "" {
		return e, fmt.Errorf("%s has no profile %q with a cluster's address; check %s", path, name, profileKey)
	}
	e.tls, err = cluster.TLS.config()
	if err != nil {
		return e, fmt.Errorf("the profile %q in %s: %w", name, path, err)
	}
	return e, nil
}

func (t profileTLS) config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	switch t.Policy {
	case "", "disabled", "disable":
		return nil, nil
	case "anonymous": // unlike Fluvio's own client, this verifies the server
		return config, nil
	case "verified", "verify":
	default:
		return nil, fmt.Errorf("%q is not a tls_policy", t.Policy)
	}
	pems := [][]byte{[]byte(t.Certs.Cert), []byte(t.Certs.Key), []byte(t.Certs.Authority)}
	if t.Source != "inline" {
		for i, path := range pems {
			var err error
			pems[i], err = os.ReadFile(string(path))
			if err != nil {
				return nil, fmt.Errorf("a file in tls.certs: %w", errors.Unwrap(err)) // the path may be a key that was meant to be inline
			}
		}
	}
	identity, err := tls.X509KeyPair(pems[0], pems[1])
	if err != nil {
		return nil, err
	}
	config.Certificates, config.RootCAs = []tls.Certificate{identity}, x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pems[2]) {
		return nil, errors.New("ca_cert holds no PEM certificate")
	}
	return config, nil
}
