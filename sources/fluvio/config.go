package fluvio

import (
	"cmp"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/internal/network/tlsconfig"
)

const (
	addressKey    = "fluvio.address"
	profileKey    = "fluvio.profile"
	tlsKey        = "fluvio.tls"
	domainKey     = "fluvio.tls.domain"
	localKey      = "fluvio.use.spu.local.address"
	partitionsKey = "fluvio.partitions"
	startKey      = "fluvio.start"
	consumerKey   = "fluvio.consumer.id"
	emptyKey      = "fluvio.empty.is.tombstone"

	tlsPrefix = tlsconfig.Prefix("fluvio.")
)

// keys declares what a connector with source=fluvio takes.
var keys = slices.Concat([]connector.Key{
	{Name: addressKey, Type: connector.String, Address: true, Prominent: true, Check: checkAddress, Doc: "The SC, as `host:port`. Unset, a profile is used."},
	{Name: profileKey, Type: connector.String, Address: true, Prominent: true, Doc: "A profile in the worker's `~/.fluvio/config`, or `$FLV_PROFILE_PATH`, which gives the address and TLS. Unset: the current one."},
	{Name: partitionsKey, Type: connector.List, Check: checkPartitions, Doc: "The partitions to read, by number. Unset: all."},
	{Name: startKey, Type: connector.String, Default: "beginning", Check: checkStart, Doc: "Where to start in a partition that has no stored offset: `beginning`, `end`, or a number of records before the end, as in `end-100`."},
	{Name: consumerKey, Type: connector.String, Check: checkConsumer, Doc: "The name that Fluvio stores the offsets under. Unset: `connect-<name>`."},
	{Name: emptyKey, Type: connector.Boolean, Affects: connector.OnDeletes, Default: "false", Doc: "Whether a record with an empty value is a tombstone. Fluvio has no null values."},
	{Name: localKey, Type: connector.Boolean, Default: "false", Address: true, Doc: "With `" + addressKey + "`: whether SPUs are reached at their local addresses, as from within their cluster."},
	{Name: tlsKey, Type: connector.Boolean, Default: "false", Address: true, Doc: "With `" + addressKey + "`: whether to use TLS, with the `fluvio.ssl.` keys. Certificates are always verified."},
	{Name: domainKey, Type: connector.String, Address: true, Doc: "The name in the SC's certificate; an SPU's has its own name before that. Unset, each server's host name is expected."},
}, tlsPrefix.Keys())

func checkAddress(address string) error {
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" {
		return errors.New("use host:port, such as localhost:9003")
	}
	return nil
}

func checkPartitions(list string) error {
	for _, item := range connector.SplitList(list) {
		if _, err := strconv.ParseUint(item, 10, 31); err != nil {
			return errors.New("list partitions by number, such as 0,2")
		}
	}
	return nil
}

func checkConsumer(id string) error {
	const maxBytes = 255
	if len(id) > maxBytes {
		return errors.New("use at most 255 bytes")
	}
	return nil
}

// parseStart returns the number of records before the end.
func parseStart(text string) (int64, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	switch text {
	case "", "beginning":
		return math.MaxInt64, nil
	case "end":
		return 0, nil
	}
	count, fromEnd := strings.CutPrefix(text, "end-")
	n, err := strconv.ParseUint(count, 10, 63)
	if !fromEnd || err != nil {
		return 0, errors.New("use beginning, end, or a number of records before it, as in end-100")
	}
	return int64(n), nil
}

func checkStart(text string) error {
	_, err := parseStart(text)
	return err
}

// options are a connector's checked settings.
type options struct {
	config     connector.Config
	consumerID string
	partitions []int32 // nil for all
	fromEnd    int64
}

// parseOptions reads keys from p, which collects the faults. It does no I/O.
func parseOptions(p *configparser.Parser, connectorName string) options {
	config := p.Section("", keys)
	o := options{config: config, consumerID: cmp.Or(config.String(consumerKey), "connect-"+connectorName)}
	o.fromEnd, _ = parseStart(config.String(startKey))
	for _, item := range config.List(partitionsKey) {
		index, _ := strconv.ParseInt(item, 10, 32)
		o.partitions = append(o.partitions, int32(index))
	}
	ownTLS := config.Has(domainKey) || tlsPrefix.HasKeyStore(config) || tlsPrefix.HasTrustStore(config)
	switch {
	case config.Has(addressKey) && config.Has(profileKey):
		p.Fail(profileKey, errors.New("set this or "+addressKey+", not both"))
	case !config.Has(addressKey) && !p.Failed(addressKey) && (ownTLS || config.Bool(tlsKey) || config.Bool(localKey)):
		p.Fail(addressKey, errors.New("a profile has its own TLS and addresses; set this key, or remove those"))
	case ownTLS && !config.Bool(tlsKey):
		p.Fail(tlsKey, errors.New("set this to true, or the TLS keys would have no effect"))
	}
	p.Fail(tlsKey, tlsPrefix.Check(config))
	return o
}

// startIn returns where to begin in a partition that has no stored offset.
func (o options) startIn(first, end int64) int64 { return end - min(o.fromEnd, end-first) }

func (o options) endpoint() (endpoint, error) {
	if !o.config.Has(addressKey) {
		return readProfile(o.config.String(profileKey))
	}
	e := endpoint{address: o.config.String(addressKey), domain: o.config.String(domainKey), local: o.config.Bool(localKey)}
	var err error
	if o.config.Bool(tlsKey) {
		e.tls, err = tlsPrefix.New(o.config)
	}
	return e, err
}
