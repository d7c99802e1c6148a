// Package embeddingtest is a fake embedding service. It speaks OpenAI's and
// Ollama's APIs, counts what it is asked, and has limits and faults that a test chooses.
package embeddingtest

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode"
)

// DefaultDimensions is the length of vectors unless [Options] or a request names another.
const DefaultDimensions = 64

// Options says how the service behaves. A limit of 0 is none.
type Options struct {
	Dimensions int
	APIKey     string // needed, if set
	MaxInputs  int    // in a request; more get 413
	MaxWords   int    // in a request; more get 400
	// MaxTextBytes has a request with a longer text refused with 400, or the text cut off
	// if Ollama's truncate is on.
	MaxTextBytes int
	// Refuse has a request with a text that contains it refused with 400.
	Refuse string
	// Intercept sees each request first, and may block. If it returns a fault, that is the answer.
	Intercept func(Request) *Fault
}

// A Request is a call that the service got.
type Request struct {
	Path   string // with the query
	Header http.Header
	Model  string
	Texts  []string
}

// A Fault is an answer without vectors.
type Fault struct {
	Status        int
	Message, Type string
	RetryAfter    string
}

// A Server is a running service.
type Server struct {
	URL string
	// run keeps a worker's disk cache from taking it for an earlier one on the same port.
	run uint64

	mu       sync.Mutex
	options  Options
	requests []Request
	texts    []string
}

// Start runs a service until the test ends.
func Start(t testing.TB, options Options) *Server {
	s := &Server{options: options, run: rand.Uint64()} //nolint:gosec // it is no secret
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Config returns the keys with which a connector embeds here, as "openai" or "ollama".
func (s *Server) Config(provider string) map[string]string {
	return map[string]string{
		"vector.strategy": "EmbeddingVectorStrategy", "embedding.provider": provider, "embedding.model": "fake",
		"embedding.url": fmt.Sprint(s.URL, "?run=", s.run),
	}
}

// Set changes how the service behaves from now on.
func (s *Server) Set(options Options) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options = options
}

// Requests returns all so far, the refused ones too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Calls returns the number of requests so far.
func (s *Server) Calls() int { return len(s.Requests()) }

// Texts returns all that got a vector, in order.
func (s *Server) Texts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.texts)
}

// Vector returns the unit vector that the service gives a text. Texts that share words are near each other.
func Vector(text string, dimensions int) []float32 {
	sum := make([]float64, dimensions)
	words := strings.FieldsFunc(strings.ToLower(text), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsNumber(c) })
	for _, word := range append(words, text) {
		hash := fnv.New64a()
		hash.Write([]byte(word))
		random := rand.New(rand.NewPCG(hash.Sum64(), 0)) //nolint:gosec // it must be repeatable
		for i := range sum {
			sum[i] += random.Float64() - 0.5
		}
	}
	var squares float64
	for _, x := range sum {
		squares += x * x
	}
	vector := make([]float32, dimensions)
	for i, x := range sum {
		vector[i] = float32(x / math.Sqrt(squares))
	}
	return vector
}

type body struct {
	Model          string
	Input          []string
	Dimensions     int
	Truncate       *bool
	EncodingFormat string `json:"encoding_format"`
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isOllama := r.URL.Path == "/api/embed"
	if !isOllama && !strings.HasSuffix(r.URL.Path, "/embeddings") {
		http.NotFound(w, r)
		return
	}
	var b body
	if err := json.NewDecoder(r.Body).Decode(&b); err != nil {
		refuse(w, isOllama, &Fault{Status: http.StatusBadRequest, Message: err.Error()})
		return
	}
	request := Request{Path: r.URL.RequestURI(), Header: r.Header, Model: b.Model, Texts: slices.Clone(b.Input)}
	s.mu.Lock()
	options := s.options
	s.requests = append(s.requests, request)
	s.mu.Unlock()
	if isOllama && (b.Truncate == nil || *b.Truncate) && options.MaxTextBytes > 0 {
		for i, text := range b.Input {
			b.Input[i] = text[:min(len(text), options.MaxTextBytes)]
		}
	}
	if fault := options.judge(request, b.Input); fault != nil {
		refuse(w, isOllama, fault)
		return
	}
	vectors := make([][]float32, len(b.Input))
	for i, text := range b.Input {
		vectors[i] = Vector(text, cmp.Or(b.Dimensions, options.Dimensions, DefaultDimensions))
	}
	s.mu.Lock()
	s.texts = append(s.texts, b.Input...)
	s.mu.Unlock()
	if isOllama {
		reply(w, http.StatusOK, map[string]any{"model": b.Model, "embeddings": vectors})
		return
	}
	var data []map[string]any
	for i, vector := range slices.Backward(vectors) { // only the index says which text it is for
		item := map[string]any{"object": "embedding", "index": i, "embedding": vector}
		if b.EncodingFormat == "base64" {
			item["embedding"], _ = binary.Append(nil, binary.LittleEndian, vector)
		}
		data = append(data, item)
	}
	reply(w, http.StatusOK, map[string]any{"object": "list", "model": b.Model, "data": data})
}

func (o Options) judge(r Request, texts []string) *Fault {
	if o.Intercept != nil {
		if fault := o.Intercept(r); fault != nil {
			return fault
		}
	}
	if o.APIKey != "" && r.Header.Get("Authorization") != "Bearer "+o.APIKey && r.Header.Get("Api-Key") != o.APIKey {
		return &Fault{Status: http.StatusUnauthorized, Message: "Incorrect API key provided"}
	}
	if o.MaxInputs > 0 && len(texts) > o.MaxInputs {
		return &Fault{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("batch size %d > maximum allowed batch size %d", len(texts), o.MaxInputs)}
	}
	words := 0
	for _, text := range texts {
		words += len(strings.Fields(text))
		switch {
		case text == "", o.Refuse != "" && strings.Contains(text, o.Refuse):
			return &Fault{Status: http.StatusBadRequest, Message: "the input is invalid"}
		case o.MaxTextBytes > 0 && len(text) > o.MaxTextBytes:
			return &Fault{Status: http.StatusBadRequest, Message: "the input length exceeds the context length"}
		case o.MaxWords > 0 && words > o.MaxWords:
			return &Fault{Status: http.StatusBadRequest, Message: fmt.Sprintf("max %d tokens per request", o.MaxWords)}
		}
	}
	return nil
}

func refuse(w http.ResponseWriter, isOllama bool, fault *Fault) {
	if fault.RetryAfter != "" {
		w.Header().Set("Retry-After", fault.RetryAfter)
	}
	var complaint any = map[string]string{"message": fault.Message, "type": cmp.Or(fault.Type, "invalid_request_error")}
	if isOllama {
		complaint = fault.Message
	}
	reply(w, fault.Status, map[string]any{"error": complaint})
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
}
