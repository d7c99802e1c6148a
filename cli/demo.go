package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient"
	"vecsink/internal/network/webclient"
	"vecsink/internal/sandbox"
	"vecsink/internal/wake"
	"vecsink/record"
)

func demoCommand(plugins connector.Plugins) *cobra.Command {
	return &cobra.Command{
		Use:   "demo [books]",
		Short: "Stream sample records into a real Weaviate, show what it holds, and exit",
		Long: `Start an embedded Kafka broker, a real Weaviate and a worker on free local ports,
create a connector through the REST API, and stream an upsert, an update and a delete.
The first run builds Weaviate with Go, which takes a few minutes.

With "books", embed a CSV catalogue with a model that runs in the worker, and search it
by meaning while new rows arrive. The first run also downloads the model.`,
		Example:   "  vecsink demo\n  vecsink demo books",
		ValidArgs: []string{booksName},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			play := (*demo).play
			if len(args) > 0 {
				play = (*demo).playBooks
			}
			err := runDemo(cmd.Context(), plugins, play, cmd.OutOrStdout(), cmd.ErrOrStderr())
			if cmd.Context().Err() != nil {
				return errors.New("interrupted")
			}
			return err
		},
	}
}

func runDemo(ctx context.Context, plugins connector.Plugins, play func(*demo, context.Context) error, stdout, stderr io.Writer) error {
	s, err := startStack(ctx, plugins, sandbox.Ports{}, 0, map[string]string{"log.level": "WARN"}, stderr)
	if err != nil {
		return err
	}
	defer s.close()
	producer, err := openProducer(s.Broker.Addr)
	if err != nil {
		return err
	}
	defer producer.Close()

	ctx, finish := context.WithCancel(ctx)
	defer finish()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.run(ctx) })
	parts.Go(func() error {
		defer finish()
		return play(&demo{stack: s, producer: producer, out: stdout, progress: stderr}, ctx)
	})
	return parts.Wait()
}

const (
	demoTopic     = "products"
	demoConnector = "weaviate"
	demoPatience  = time.Minute
)

type demo struct {
	*stack
	producer *kafkaclient.Client
	out      io.Writer
	progress io.Writer
	produced int
}

// A demoStep is a few records; an empty value is a tombstone.
type demoStep struct {
	title   string
	records [][2]string
}

// The vectors' axes are light, comfort and outdoors.
var demoSteps = []demoStep{
	{"Upsert four products", [][2]string{
		{"lamp", `{"title": "Desk lamp", "price": 24.5, "vector": [0.9, 0.2, 0.0]}`},
		{"lantern", `{"title": "Camping lantern", "price": 31, "vector": [0.8, 0.0, 0.6]}`},
		{"chair", `{"title": "Armchair", "price": 180, "vector": [0.0, 1.0, 0.1]}`},
		{"tent", `{"title": "Two-person tent", "price": 129, "vector": [0.0, 0.3, 0.9]}`},
	}},
	{"Update the lamp's price", [][2]string{{"lamp", `{"title": "Desk lamp", "price": 19.99, "vector": [0.9, 0.2, 0.0]}`}}},
	{"Delete the chair with a tombstone", [][2]string{{"chair", ""}}},
}

func (d *demo) printf(format string, args ...any) { _, _ = fmt.Fprintf(d.out, format, args...) }

func (d *demo) client() *workerClient { return &workerClient{url: d.server.URL()} }

// connect is each demo's first step. It points the config at the sandbox.
func (d *demo) connect(ctx context.Context, name, topic string, config map[string]any) error {
	if _, err := d.producer.EnsureTopic(ctx, kafkaclient.Topic{Name: topic, Partitions: 1}); err != nil {
		return err
	}
	config["topics"], config["weaviate.connection.url"], config["weaviate.grpc.url"] = topic, d.Weaviate.URL, d.Weaviate.GRPCAddr
	shown, _ := json.MarshalIndent(config, "   ", "  ") // plain data
	d.printf("1. Create a connector: PUT %s%s\n   %s\n", d.server.URL(), connectorPath(name, "/config"), shown)
	return d.client().call(ctx, http.MethodPut, connectorPath(name, "/config"), config, nil)
}

func (d *demo) play(ctx context.Context) error {
	if err := d.connect(ctx, demoConnector, demoTopic, map[string]any{
		"connector.class":      "io.weaviate.connector.WeaviateSinkConnector",
		"document.id.strategy": "io.weaviate.connector.idstrategy.KafkaIdStrategy",
		"vector.strategy":      "io.weaviate.connector.vectorstrategy.FieldVectorStrategy",
		"delete.enabled":       true,
	}); err != nil {
		return err
	}
	for i, step := range demoSteps {
		d.printf("\n%d. %s\n", i+2, step.title)
		if err := d.stream(ctx, step.records); err != nil {
			return err
		}
		d.printf("   Weaviate now holds:\n")
		if err := d.show(ctx, `(sort: {path: ["title"]})`, ""); err != nil {
			return err
		}
	}
	d.printf("\n%d. Search near the vector [0.7, 0, 0.7], a light for outdoors\n", len(demoSteps)+2)
	if err := d.show(ctx, "(nearVector: {vector: [0.7, 0, 0.7]}, limit: 2)", "distance"); err != nil {
		return err
	}
	d.printf("\nDone. `vecsink dev` keeps these servers up for configs of your own.\n")
	return nil
}

// stream produces the records and waits until the connector has committed them.
func (d *demo) stream(ctx context.Context, records [][2]string) error {
	messages := make([]record.Message, len(records))
	for i, r := range records {
		messages[i].Key = []byte(r[0])
		value := "(null)"
		if r[1] != "" {
			value, messages[i].Value = r[1], []byte(r[1])
		}
		d.printf("   -> %-8s %s\n", r[0], value)
	}
	if err := d.producer.Produce(ctx, demoTopic, messages); err != nil {
		return err
	}
	d.produced += len(records)
	return d.await(ctx, demoConnector)
}

// await returns once the connector has committed all that was produced.
func (d *demo) await(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, demoPatience)
	defer cancel()
	for wake.Sleep(ctx, 50*time.Millisecond) {
		var reply struct {
			Offsets []struct{ Offset map[string]int }
		}
		if err := d.client().call(ctx, http.MethodGet, connectorPath(name, "/offsets"), nil, &reply); err != nil {
			return err
		}
		if len(reply.Offsets) > 0 && reply.Offsets[0].Offset["kafka_offset"] == d.produced {
			return nil
		}
	}
	return fmt.Errorf("waiting for the records to be stored: %w", ctx.Err())
}

// show prints the products that Weaviate returns for the query's arguments.
func (d *demo) show(ctx context.Context, arguments, extra string) error {
	var reply struct {
		Data struct {
			Get struct {
				Products []struct {
					Title      string
					Price      float64
					Additional struct {
						ID       string
						Vector   []float32
						Distance *float64
					} `json:"_additional"`
				}
			}
		}
		Errors []struct{ Message string }
	}
	query := "{ Get { Products" + arguments + " { title price _additional { id vector " + extra + " } } } }"
	if err := d.askWeaviate(ctx, query, &reply); err != nil {
		return err
	}
	if len(reply.Errors) > 0 {
		return fmt.Errorf("querying Weaviate: %s", reply.Errors[0].Message)
	}
	table := tabwriter.NewWriter(d.out, 0, 0, 2, ' ', 0)
	for _, p := range reply.Data.Get.Products {
		cells := []string{"   " + p.Additional.ID, p.Title, fmt.Sprint(p.Price), fmt.Sprint(p.Additional.Vector)}
		if p.Additional.Distance != nil {
			cells = slices.Insert(cells, 2, fmt.Sprintf("distance %.3f", *p.Additional.Distance))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports errors
	}
	return table.Flush()
}

func (d *demo) askWeaviate(ctx context.Context, query string, reply any) error {
	body, _ := json.Marshal(map[string]string{"query": query}) // plain data
	answer, err := webclient.New("Weaviate", "", nil).Call(ctx, http.MethodPost, d.Weaviate.URL+"/v1/graphql", nil, body)
	switch {
	case err != nil:
		return err
	case answer.StatusCode != http.StatusOK:
		return answer.Refusal("")
	default:
		return json.Unmarshal(answer.Body, reply)
	}
}
