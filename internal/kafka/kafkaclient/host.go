package kafkaclient

import (
	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

// OptionsOf returns the options with which a plugin reaches its connector's cluster.
func OptionsOf(host *connector.Host) (Options, error) {
	p := configparser.New(host.Kafka)
	options := ParseOptions(p)
	return options, connector.Fatal.Mark(p.Err())
}
