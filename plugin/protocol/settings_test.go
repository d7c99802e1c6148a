package protocol_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// eachFieldAlone returns one T for each of its fields, in which only that field is set.
func eachFieldAlone[T any]() (all []T) {
	samples := map[reflect.Kind]any{reflect.Bool: true, reflect.Int: 3, reflect.String: "a", reflect.Slice: []string{"b"}}
	for field := range reflect.TypeFor[T]().Fields() {
		var one T
		reflect.ValueOf(&one).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(samples[field.Type.Kind()]))
		all = append(all, one)
	}
	return all
}

func TestEveryDefaultAndChoiceCrosses(t *testing.T) {
	for _, defaults := range eachFieldAlone[connector.Defaults]() {
		require.Equal(t, defaults, protocol.NewDefaults(defaults).Decode())
	}
	for _, chosen := range eachFieldAlone[connector.Choices]() {
		require.Equal(t, chosen, protocol.NewHost(&connector.Host{Chosen: chosen}).Decode().Chosen)
	}
	host := protocol.NewHost(&connector.Host{Deletes: true, DeadLetterTopic: "dlq"}).Decode()
	require.True(t, host.Deletes && !host.Embeds && host.DeadLetterTopic == "dlq")
}
