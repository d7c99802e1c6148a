package redissink_test

import (
	"os"
	"testing"

	"example.com/redis-plugin/redissink"

	"vecsink/connector"
	"vecsink/connector/sinktest"
)

func TestTheSuite(t *testing.T) {
	address := os.Getenv("REDIS_ADDRESS")
	if address == "" {
		t.Fatal("set REDIS_ADDRESS to the host:port of a Redis or Valkey that the test may write to")
	}
	sinktest.Run(t, sinktest.Target{
		Plugin:  redissink.Sink,
		NoSkips: true,
		Config: func(_ *testing.T, _ *connector.Host, via func(string) string) map[string]string {
			return map[string]string{"redis.url": "redis://" + via(address)}
		},
	})
}
