package kafkaclient_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"vecsink/internal/config/configparser"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/record"
	"vecsink/test/testenv"
)

func clientOf(t *testing.T, address string, settings kafkaclient.Settings) *kafkaclient.Client {
	p := configparser.New(kafkaclient.Settings{"bootstrap.servers": address}.With(settings, ""))
	options := kafkaclient.ParseOptions(p)
	require.NoError(t, p.Err())
	client, err := kafkaclient.Open(options, "test", nil)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// script answers requests of one kind in the broker's place, unless answer returns nil twice.
func script[R kmsg.Request](kafka *testenv.Kafka, key kmsg.Key, answer func(R) (kmsg.Response, error)) {
	kafka.Cluster.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.Cluster.KeepControl()
		response, err := answer(request.(R))
		return response, err, response != nil || err != nil
	})
}

// withhold answers as a broker does that has one record, and does not give it.
func withhold(request *kmsg.FetchRequest) *kmsg.FetchResponse {
	response, p := request.ResponseKind().(*kmsg.FetchResponse), kmsg.NewFetchResponseTopicPartition()
	p.HighWatermark, p.LastStableOffset, p.RecordBatches = 1, 1, []byte{}
	response.Topics = []kmsg.FetchResponseTopic{{Topic: "t", Partitions: []kmsg.FetchResponseTopicPartition{p}}}
	return response
}

func TestAFetchThatComesBackEmptyIsMadeAgain(t *testing.T) {
	kafka := testenv.Broker(t)
	kafka.Produce(t, "t", testenv.KV("k", "v"))
	var throttled atomic.Int64
	script(kafka, kmsg.Fetch, func(request *kmsg.FetchRequest) (kmsg.Response, error) {
		switch throttled.Add(1) {
		case 1: // Apache Kafka's quota
			return &kmsg.FetchResponse{Version: request.Version, ThrottleMillis: 1}, nil
		case 2: // Event Hubs'
			return withhold(request), nil
		}
		if request.MaxWaitMillis < 2000 && request.Topics[0].Partitions[0].FetchOffset == 0 { // slow tiered storage
			return withhold(request), nil
		}
		return nil, nil
	})
	client := clientOf(t, kafka.Addr, nil)
	for range 2 {
		page, err := client.Fetch(t.Context(), "t", 0, 0)
		require.NoError(t, err)
		require.Len(t, page.Messages, 1)
	}
	page, err := client.Fetch(t.Context(), "t", 0, 1)
	require.NoError(t, err)
	require.Equal(t, kafkaclient.Page{Next: 1, End: 1, Intact: 1}, page)

	_, err = client.SkipUnreadable(t.Context(), "t", 0, 0)
	require.ErrorContains(t, err, "holds back records", "so that it is asked again")

	_, err = clientOf(t, kafka.Addr, kafkaclient.Settings{"request.timeout.ms": "2000"}).Fetch(t.Context(), "t", 0, 0)
	require.Error(t, err, "records that never come are an error, and not an empty page")
	require.False(t, kafkaclient.IsFatal(err))
}

func TestRequestsKeepToTheirSizeLimit(t *testing.T) {
	for setting, limit := range map[string]int{"": 1_046_528, "100000": 100_000} {
		kafka := testenv.Broker(t)
		kafka.CreateTopic(t, "t", 8)
		script(kafka, kmsg.Produce, func(request *kmsg.ProduceRequest) (kmsg.Response, error) {
			assert.Greater(t, request.TimeoutMillis, int32(20_000))
			if len(new(kmsg.RequestFormatter).AppendRequest(nil, request, 0)) > limit {
				return nil, net.ErrClosed // which hangs up, as Event Hubs does
			}
			return nil, nil
		})
		client := clientOf(t, kafka.Addr, kafkaclient.Settings{"max.request.size": setting})
		var messages []record.Message
		for i := range 600 {
			messages = append(messages, record.Message{Key: fmt.Append(nil, i), Value: make([]byte, 10_000)})
		}
		require.NoError(t, client.Produce(t.Context(), "t", messages))
		require.Len(t, kafka.ReadAll(t, "t"), len(messages))

		huge := record.Message{Value: make([]byte, limit)}
		_, _ = rand.Read(huge.Value)
		err := client.Produce(t.Context(), "t", []record.Message{huge})
		require.ErrorContains(t, err, "max.request.size")
		if setting != "" {
			require.ErrorIs(t, err, sarama.ErrMessageSizeTooLarge)
		}
	}
}

func TestAPolicyViolationLastsOnlyForAnAdministrativeCall(t *testing.T) {
	kafka := testenv.Broker(t)
	kafka.CreateTopic(t, "t", 1)
	const code = int16(sarama.ErrPolicyViolation)
	script(kafka, kmsg.Produce, func(request *kmsg.ProduceRequest) (kmsg.Response, error) {
		return &kmsg.ProduceResponse{Version: request.Version, Topics: []kmsg.ProduceResponseTopic{{Topic: "t", Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: code}}}}}, nil
	})
	script(kafka, kmsg.CreateTopics, func(request *kmsg.CreateTopicsRequest) (kmsg.Response, error) {
		return &kmsg.CreateTopicsResponse{Version: request.Version, Topics: []kmsg.CreateTopicsResponseTopic{{Topic: "new", ErrorCode: code}}}, nil
	})
	client := clientOf(t, kafka.Addr, nil)
	err := client.Produce(t.Context(), "t", []record.Message{{Value: []byte("v")}})
	require.ErrorIs(t, err, sarama.ErrPolicyViolation)
	require.False(t, kafkaclient.IsFatal(err))

	_, err = client.EnsureTopic(t.Context(), kafkaclient.Topic{Name: "new", Partitions: 1})
	require.ErrorIs(t, err, sarama.ErrPolicyViolation)
	require.True(t, kafkaclient.IsFatal(err))
}

func TestAnOldBrokerIsNamed(t *testing.T) {
	old := testenv.Broker(t, kfake.MaxVersions(kversion.V0_10_2()))
	_, err := clientOf(t, old.Addr, nil).Describe(t.Context())
	require.ErrorContains(t, err, "needs Kafka 0.11 or later")
	require.True(t, kafkaclient.IsFatal(err))

	client := clientOf(t, testenv.Broker(t, kfake.MaxVersions(kversion.V0_11_0())).Addr, nil)
	_, err = client.EnsureTopic(t.Context(), kafkaclient.Topic{Name: "t", Partitions: 1})
	require.NoError(t, err)
	require.NoError(t, client.Produce(t.Context(), "t", []record.Message{{Value: []byte("v")}}))
	page, err := client.Fetch(t.Context(), "t", 0, 0)
	require.NoError(t, err)
	require.Len(t, page.Messages, 1)
}

func TestACertificateWithOnlyACommonNameMayNameTheBroker(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	issue := func(commonName string, others ...string) []byte {
		template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, DNSNames: others, NotAfter: time.Now().Add(time.Hour)}
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		require.NoError(t, err)
		return der
	}
	connect := func(served, trusted []byte) error {
		kafka := testenv.Broker(t, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{served}, PrivateKey: key}}}))
		_, err := clientOf(t, strings.Replace(kafka.Addr, "127.0.0.1", "localhost", 1), kafkaclient.Settings{
			"security.protocol": "SSL", "ssl.truststore.certificates": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: trusted})),
		}).Describe(t.Context())
		return err
	}
	right, wrong, overruled := issue("localhost"), issue("broker.test"), issue("localhost", "broker.test")
	require.NoError(t, connect(right, right))
	require.ErrorContains(t, connect(right, wrong), "is not trusted")
	require.ErrorContains(t, connect(wrong, wrong), "does not name its host")
	require.ErrorContains(t, connect(overruled, overruled), "does not name its host")
}
