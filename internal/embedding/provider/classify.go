package provider

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"

	"vecsink/connector"
	"vecsink/internal/network/webclient"
)

var (
	// tooLongMessage matches how OpenAI, Ollama, vLLM, llama.cpp and Text Embeddings Inference reject a long text.
	tooLongMessage = regexp.MustCompile(`(?i)too (long|large|many tokens)|(context|input|max\w*)[ _](length|size|window)|(less|more|longer) than \d+|exceed`)
	// tooLongServerError matches how llama.cpp and older versions of Ollama do so with status 500.
	tooLongServerError = regexp.MustCompile(`input .*is too large to process|input length exceeds`)
)

// classify returns the error for a response whose status is not 200.
func classify(api *api, answer webclient.Answer) error {
	err := answer.Refusal(parseErrorBody(answer.Body).Message)
	if special := api.classify(answer, err); special != nil {
		return special
	}
	switch status := answer.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s", err, APIKeyKey))
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status/100 == 3:
		return connector.Fatal.Mark(fmt.Errorf("%w; check %s, %s and %s", err, NameKey, URLKey, ModelKey))
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		return RejectedError{Err: err, TooLong: tooLongMessage.Match(answer.Body)}
	case status == http.StatusRequestEntityTooLarge, status == http.StatusInternalServerError && tooLongServerError.Match(answer.Body):
		return RejectedError{Err: err, TooLong: true}
	case status == http.StatusInternalServerError && connector.WaitOf(err) == 0:
		return ServerError{Err: err}
	default:
		return err
	}
}

type errorBody struct {
	Message string
	Type    string
}

// parseErrorBody reads an error in OpenAI's or Ollama's format. For any other format the result is empty.
func parseErrorBody(body []byte) (parsed errorBody) {
	const maxMessageBytes = 500
	var reply struct{ Error json.RawMessage }
	if err := json.Unmarshal(body, &reply); err != nil {
		return parsed
	}
	// Ollama's error is a string, and OpenAI's is an object.
	if err := json.Unmarshal(reply.Error, &parsed.Message); err != nil {
		_ = json.Unmarshal(reply.Error, &parsed)
	}
	if len(parsed.Message) > maxMessageBytes {
		parsed.Message = "" // The start of the body is shown instead.
	}
	return parsed
}
