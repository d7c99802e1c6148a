package kafkaclient

import "vecsink/connector"

// OptionsOf returns the options with which a plugin reaches its connector's cluster.
func OptionsOf(host *connector.Host) (Options, error) {
	p := connector.NewParser(host.Kafka)
	options := ParseOptions(p)
	return options, connector.Fatal.Mark(p.Err())
}
