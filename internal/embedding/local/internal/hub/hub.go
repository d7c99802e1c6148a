// Package hub downloads a repository's files from the Hugging Face Hub.
package hub

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

const (
	defaultEndpoint    = "https://huggingface.co"
	defaultIdleTimeout = 30 * time.Second
	maxRedirects       = 10
	// linkedTag is the header with the checksum of a file that the Hub keeps at another address.
	linkedTag = "X-Linked-Etag"
)

// A Name is a repository at a branch, a tag or a commit.
type Name struct {
	Owner, Repository, Revision string
}

var (
	nameForm   = regexp.MustCompile(`^(?:(\w[\w.-]{0,63})/)?(\w[\w.-]{0,95})(?:@(\w[\w.-]{0,63}))?$`)
	commitForm = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ParseName reads [owner/]repository[@revision]. As in Python, the default owner is sentence-transformers.
func ParseName(text string) (Name, error) {
	parts := nameForm.FindStringSubmatch(text)
	if parts == nil {
		return Name{}, fmt.Errorf("%q is not the name of a model on Hugging Face, such as owner/model or owner/model@revision", text)
	}
	return Name{cmp.Or(parts[1], "sentence-transformers"), parts[2], cmp.Or(parts[3], "main")}, nil
}

func (n Name) String() string {
	return strings.TrimSuffix(n.Owner+"/"+n.Repository+"@"+n.Revision, "@main")
}

// A Repository downloads all its files from the commit that the first of them came from.
// It is not safe for concurrent use. Its errors have a connector class.
type Repository struct {
	name     Name
	revision string
	endpoint *url.URL
	token    string
	// idleTimeout is how long the server may send nothing.
	idleTimeout time.Duration
	client      *webclient.Client
	progress    func(text string)
}

// Open reads the HF_ variables of the environment. It sends nothing.
func Open(name Name, progress func(text string)) (*Repository, error) {
	if slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv("HF_HUB_OFFLINE"))) {
		return nil, connector.Fatal.Mark(errors.New("it is not in the cache, and HF_HUB_OFFLINE forbids a download"))
	}
	r := &Repository{
		name: name, revision: name.Revision, token: strings.TrimSpace(os.Getenv("HF_TOKEN")), idleTimeout: defaultIdleTimeout,
		client: webclient.New("Hugging Face", "SSL_CERT_FILE", nil), progress: progress,
	}
	if seconds, err := strconv.ParseUint(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT"), 10, 32); err == nil && seconds > 0 {
		r.idleTimeout = time.Duration(seconds) * time.Second
	}
	var err error
	r.endpoint, err = webclient.ParseURL("HF_ENDPOINT", cmp.Or(os.Getenv("HF_ENDPOINT"), defaultEndpoint), defaultEndpoint)
	err = errors.Join(err, webclient.CheckAPIKey("HF_TOKEN", r.token))
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	return r, nil
}

// Close ends the connections.
func (r *Repository) Close() { r.client.CloseIdleConnections() }

// fetchChecksum asks the Hub for a file's checksum. Only an answer to HEAD is sure to have it.
func (r *Repository) fetchChecksum(ctx context.Context, file string) (string, error) {
	response, err := r.follow(ctx, http.MethodHead, file, 0)
	if err != nil {
		return "", err
	}
	response.Body.Close()
	tag := cmp.Or(response.Header.Get(linkedTag), response.Header.Get("Etag"))
	return strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), nil
}

// follow follows redirects to a file's content, starting at the offset from. A HEAD request stops as soon as it has the checksum.
func (r *Repository) follow(ctx context.Context, method, file string, from int64) (*http.Response, error) {
	address := r.endpoint.JoinPath(r.name.Owner, r.name.Repository, "resolve", r.revision, file)
	for range maxRedirects {
		atEndpoint := address.Scheme == r.endpoint.Scheme && address.Host == r.endpoint.Host
		response, err := r.send(ctx, method, address, atEndpoint, from)
		if err != nil {
			return nil, err
		}
		if commit := response.Header.Get("X-Repo-Commit"); commitForm.MatchString(commit) && !commitForm.MatchString(r.revision) {
			r.revision = commit
		}
		redirected := response.StatusCode/100 == 3
		if response.StatusCode/100 == 2 || redirected && method == http.MethodHead && response.Header.Get(linkedTag) != "" {
			return response, nil
		}
		response.Body.Close()
		next, err := response.Location()
		if err != nil || !redirected {
			return nil, classify(webclient.Answer{Response: response}, atEndpoint || method == http.MethodHead)
		}
		if address.Scheme == "https" && next.Scheme != "https" {
			return nil, connector.Fatal.Mark(fmt.Errorf("%s redirects to an address without TLS", address.Host))
		}
		address = next
	}
	return nil, connector.Fatal.Mark(fmt.Errorf("%s redirects more than %d times", r.endpoint.Host, maxRedirects))
}

func (r *Repository) send(ctx context.Context, method string, address *url.URL, atEndpoint bool, from int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), nil)
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	request.Header.Set("Accept-Encoding", "identity")
	if from > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	if atEndpoint && r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := r.client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		err = fmt.Errorf("no answer from %s: %w", address.Host, failure.Err) // the query may hold a signature
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, webclient.Untrusted(err, r.client.TrustKey)
	}
	return response, connector.Transient.Mark(err)
}

// A missingFile is the Hub's 404, which is also [fs.ErrNotExist].
type missingFile struct{ error }

func (missingFile) Is(target error) bool { return target == fs.ErrNotExist }

// classify returns the error for a response of the Hub or of its CDN. The CDN's are all transient, as its URLs expire.
func classify(answer webclient.Answer, fromHub bool) error {
	err := answer.Refusal(cmp.Or(answer.Header.Get("X-Error-Message"), "no reason given"))
	switch status := answer.StatusCode; {
	case !fromHub, status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return connector.Transient.Mark(err)
	case status == http.StatusNotFound:
		err = missingFile{err}
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		// The Hub answers the same for a private repository and for one that does not exist.
		err = fmt.Errorf("check the model's name, and set HF_TOKEN if it is private or gated: %w", err)
	}
	return connector.Fatal.Mark(err)
}
