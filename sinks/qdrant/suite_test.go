package qdrant_test

import (
	"strings"
	"testing"

	"vecsink/connector"
	"vecsink/connector/sinktest"
	"vecsink/sinks/qdrant"
	"vecsink/test/chunktest"
	"vecsink/test/qdranttest"
)

func TestTheSuite(t *testing.T) {
	server := qdranttest.Start(t)
	suite := sinktest.Target{
		Plugin:  qdrant.Sink,
		NoSkips: true,
		Config: func(t *testing.T, host *connector.Host, via func(string) string) map[string]string {
			server.Drop(t, host.Connector)
			scheme, address, _ := strings.Cut(server.URL, "://")
			return map[string]string{"qdrant.grpc.url": scheme + "://" + via(address), "qdrant.api.key": server.APIKey, "qdrant.message.format": "record"}
		},
	}
	sinktest.Run(t, suite)
	chunktest.Run(t, suite)
}
