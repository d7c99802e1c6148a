package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// A workerClient calls a worker's REST API.
type workerClient struct {
	url  string
	json bool // whether the command prints JSON

	http *http.Client // made by the first call
}

const defaultURL = "http://localhost:8083"

const clientHelp = `

A worker that needs a login gets VECSINK_TOKEN as a bearer token, or VECSINK_USER and
VECSINK_PASSWORD. VECSINK_TRUSTSTORE names a file with a private certificate authority, and
VECSINK_KEYSTORE one with a client's key and certificate.`

// newWorkerClient gives a command the flags --url and --json.
func newWorkerClient(cmd *cobra.Command) *workerClient {
	c := &workerClient{url: defaultURL}
	if address := os.Getenv("VECSINK_URL"); address != "" {
		c.url = address
	}
	cmd.Flags().StringVar(&c.url, "url", c.url, "the worker's address; VECSINK_URL sets the default")
	cmd.Flags().Lookup("url").DefValue = defaultURL // --help must not show a password in the variable
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON, for programs")
	cmd.Long += clientHelp
	return c
}

// An apiError is a worker's refusal.
type apiError struct {
	Status  int    `json:"error_code"`
	Message string `json:"message"`
}

func (e *apiError) Error() string { return e.Message }

// HTTPStatus makes it a gitops.Refusal.
func (e *apiError) HTTPStatus() int { return e.Status }

var errNoWorker = errors.New("no worker answers; start one, or set --url")

// connectorPath returns a connector's route, followed by rest.
func connectorPath(name, rest string) string { return "/connectors/" + url.PathEscape(name) + rest }

func (c *workerClient) do(request *http.Request) (*http.Response, error) {
	if c.http == nil {
		transport, err := newTransport()
		if err != nil {
			return nil, err
		}
		// A redirect would turn a write into a read.
		c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, whyUnanswered(err)
	}
	return response, nil
}

// call sends body, unless it is nil, and decodes the answer into reply, unless that is.
func (c *workerClient) call(ctx context.Context, method, path string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute) // longer than a worker takes to give up
	defer cancel()
	answer, err := c.stream(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if reply == nil {
		return nil
	}
	decoder := json.NewDecoder(answer)
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return fmt.Errorf("the answer to %s %s is not a worker's; check --url: %w", method, path, err)
	}
	return nil
}

// stream returns the body of a successful answer.
func (c *workerClient) stream(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return nil, err
		}
	}
	base := strings.TrimSuffix(c.url, "/")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, &payload)
	if err != nil {
		return nil, fmt.Errorf("--url is not an address: %w", errors.Unwrap(err)) // the outer error quotes it, password and all
	}
	request.Header.Set("Content-Type", "application/json")
	if token := os.Getenv("VECSINK_TOKEN"); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if user := os.Getenv("VECSINK_USER"); user != "" {
		request.SetBasicAuth(user, os.Getenv("VECSINK_PASSWORD"))
	}
	response, err := c.do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, refusalOf(response)
}

// refusalOf turns an error response into an error. It quotes a worker's message; for any other server it names the address.
func refusalOf(response *http.Response) *apiError {
	const longest = 4 << 20
	body, _ := io.ReadAll(io.LimitReader(response.Body, longest))
	var said apiError
	_ = json.Unmarshal(body, &said)
	status := response.StatusCode
	message := fmt.Sprintf("%s %s answered %s", response.Request.Method, response.Request.URL.Redacted(), response.Status)
	switch {
	case said.Status == status && said.Message != "" && said.Message != "HTTP 404 Not Found": // as Connect says of a route that it lacks
		message = said.Message
	case bytes.Contains(body, []byte("HTTP request to an HTTPS server")):
		message = "the server takes only HTTPS; begin --url with https://"
	case status == http.StatusNotFound:
		message += "; check that --url is a vecsink worker's"
	}
	if status == http.StatusUnauthorized {
		message += " (set VECSINK_TOKEN, or VECSINK_USER and VECSINK_PASSWORD)"
	}
	return &apiError{status, message}
}

// completeConnector completes a command's first argument with the worker's connectors.
func (c *workerClient) completeConnector(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if len(args) == 0 {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		_ = c.call(ctx, http.MethodGet, "/connectors", nil, &names) // without a worker there is nothing to offer
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
