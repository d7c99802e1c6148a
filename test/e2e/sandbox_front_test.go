package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"vecsink/test/testenv"
)

func TestTheSandboxsFrontPassesEveryAnswerOnWhole(t *testing.T) {
	store, collection := testenv.Weaviate(t), testenv.UniqueName(t, "Front")
	store.CreateCollection(t, `{"class": "`+collection+`"}`)
	text := strings.Repeat("word ", 20_000) // the answer must be longer than one read
	status, _ := store.Do(t, http.MethodPost, "/v1/objects", map[string]any{"class": collection, "properties": map[string]any{"text": text}})
	require.Equal(t, http.StatusOK, status)

	client := &http.Client{Transport: &http.Transport{}}
	defer client.CloseIdleConnections()
	search := func() error {
		response, err := client.Post(store.URL+"/v1/graphql", "application/json", strings.NewReader(`{"query": "{Get{`+collection+`{text}}}"}`))
		if err != nil {
			return err
		}
		answer, err := io.ReadAll(response.Body)
		if err == nil && !strings.Contains(string(answer), text) {
			err = fmt.Errorf("%s: %.200s", response.Status, answer)
		}
		return errors.Join(err, response.Body.Close())
	}
	var searches errgroup.Group
	searches.SetLimit(8)
	for range 2000 {
		searches.Go(search)
	}
	require.NoError(t, searches.Wait())
}
