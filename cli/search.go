package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"vecsink/internal/embedding/chunked"
)

type searchRequest struct {
	Query      string          `json:"query,omitempty"`
	Vector     json.RawMessage `json:"vector,omitempty"`
	VectorName string          `json:"vector_name,omitempty"`
	Limit      int             `json:"limit"`
	Filters    []searchFilter  `json:"filters,omitempty"`
	Collection string          `json:"collection,omitempty"`
	Tenant     string          `json:"tenant,omitempty"`
	EmbedWith  string          `json:"embed_with,omitempty"`
}

type searchFilter struct {
	Field    string `json:"field"`
	Operator string `json:"operator"`
	Value    string `json:"value"`
}

type searchHit struct {
	ID         string         `json:"id"`
	Score      float64        `json:"score"`
	Properties map[string]any `json:"properties"`
}

func searchCommand() *cobra.Command {
	var request searchRequest
	var filters, show []string
	var vector string
	cmd := &cobra.Command{
		Use:   "search CONNECTOR [QUERY]",
		Short: "Search what a connector has written",
		Long: `Embed the query as the connector embeds its records, or let the store do what it can
with the text, and print the nearest documents, best first.`,
		Example: `  vecsink search books "a voyage after a whale"
  vecsink search books "a haunted house" --filter 'year>=1890' --filter genre=horror --limit 3
  vecsink search products --vector '[0.7, 0, 0.7]' --json`,
	}
	client := newWorkerClient(cmd)
	cmd.ValidArgsFunction = client.completeConnector
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if len(args) == 0 || (len(args) > 1) == (vector != "") {
			return errors.New(`name a connector, and give a query or --vector, as in: vecsink search books "a voyage after a whale"`)
		}
		request.Query, request.Vector = strings.Join(args[1:], " "), []byte(vector)
		if vector != "" && !json.Valid(request.Vector) {
			return errors.New("--vector takes a list of numbers, such as [0.7, 0, 0.7]")
		}
		request.Filters, err = parseSearchFilters(filters)
		if err != nil {
			return err
		}
		var hits []searchHit
		if err := client.call(cmd.Context(), http.MethodPost, connectorPath(args[0], "/search"), request, &hits); err != nil {
			return err
		}
		if client.json {
			return printJSON(cmd.OutOrStdout(), hits)
		}
		return printHits(cmd.OutOrStdout(), hits, show)
	}
	flags := cmd.Flags()
	flags.IntVar(&request.Limit, "limit", 10, "the maximum number of documents to show")
	flags.StringArrayVar(&filters, "filter", nil, "a `condition` on a property, with =, <, <=, > or >=; may be repeated")
	flags.StringSliceVar(&show, "show", nil, "the `properties` for the table's columns (default: a few short ones, and the text)")
	flags.StringVar(&request.Collection, "collection", "", "the collection's `name`, if the connector writes to several")
	flags.StringVar(&request.Tenant, "tenant", "", "the tenant's `name`, if the collection has them")
	flags.StringVar(&vector, "vector", "", "search by this `list` of numbers instead of a query")
	flags.StringVar(&request.VectorName, "vector-name", "", "the `name` of the vector to search, if the collection has several")
	flags.StringVar(&request.EmbedWith, "embed-with", "", "embed the query as this other `connector` does")
	return cmd
}

var searchCondition = regexp.MustCompile(`(?s)^\s*([^<>=!]*[^<>=!\s])\s*(<=|>=|==?|<|>)\s*([^<>=\s].*)?$`)

func parseSearchFilters(conditions []string) (filters []searchFilter, err error) {
	for _, condition := range conditions {
		match := searchCondition.FindStringSubmatch(condition)
		if match == nil {
			return nil, fmt.Errorf("--filter %q is not a property, one of = < <= > >=, and a value; quote it, as in --filter 'year>=1900'", condition)
		}
		filters = append(filters, searchFilter{match[1], strings.Replace(match[2], "==", "=", 1), match[3]})
	}
	return filters, nil
}

const shortCell, longCell = 40, 70

func printHits(out io.Writer, hits []searchHit, columns []string) error {
	if len(hits) == 0 {
		_, err := fmt.Fprintln(out, "No hits.")
		return err
	}
	if columns == nil {
		columns = defaultColumns(hits)
	}
	rows := [][]string{slices.Concat([]string{"score"}, columns, []string{"id"})}
	for _, hit := range hits {
		row := []string{fmt.Sprintf("%.3f", hit.Score)}
		for _, name := range columns {
			row = append(row, shorten(hit.cell(name), longCell))
		}
		rows = append(rows, append(row, hit.ID))
	}
	for i, name := range rows[0] {
		rows[0][i] = strings.ToUpper(name)
	}
	err := printTable(out, rows)
	for _, name := range columns {
		if err == nil && !slices.ContainsFunc(hits, func(h searchHit) bool { _, has := h.Properties[name]; return has }) {
			_, err = fmt.Fprintf(out, "No hit has the property %q. The first has: %s\n", name, strings.Join(slices.Sorted(maps.Keys(hits[0].Properties)), ", "))
		}
	}
	return err
}

func (h searchHit) cell(name string) string {
	switch value := h.Properties[name].(type) {
	case nil:
		return ""
	case string:
		return strings.Join(strings.Fields(value), " ")
	default:
		var text bytes.Buffer
		_ = printJSON(&text, value) // it came from JSON
		return strings.Join(strings.Fields(text.String()), " ")
	}
}

// defaultColumns picks a name if there is one, a few short properties, and the text that matched or else the longest.
func defaultColumns(hits []searchHit) []string {
	const maxShortColumns = 4
	widths := map[string]int{}
	for _, hit := range hits {
		for name := range hit.Properties {
			widths[name] = max(widths[name], len([]rune(hit.cell(name))))
		}
	}
	delete(widths, chunked.IndexProperty)
	var columns []string
	take := func(name string) {
		if widths[name] > 0 {
			columns = append(columns, name)
		}
		delete(widths, name)
	}
	take("title")
	take("name")
	text := chunked.TextProperty
	for _, name := range slices.Sorted(maps.Keys(widths)) {
		switch {
		case name == chunked.TextProperty:
		case widths[name] <= shortCell && len(columns) < maxShortColumns:
			take(name)
		case widths[chunked.TextProperty] == 0 && widths[name] > cmp.Or(widths[text], shortCell):
			text = name
		}
	}
	take(text)
	return columns
}
