package openaiapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/openai/openai-go/v3/option"
)

// A ServerError is a server's report that a request failed. It may have come with
// an error status, or inside an answer that began with 200.
type ServerError struct {
	// Status is the HTTP status, or the one that an error inside a 200 stands for.
	// It is zero if such an error names none.
	Status int
	// Message is the server's own wording.
	Message string
	// RetryAfter is when the server says that its limit ends. Zero means unknown.
	RetryAfter time.Duration

	inAnswer bool
	body     string
	header   http.Header
}

func (e *ServerError) Error() string { return e.describe(func(text string) string { return text }) }

// describe masks before it shortens, so that no half of a key is left.
func (e *ServerError) describe(mask func(string) string) string {
	text := fmt.Sprintf("the server answered %d: %.500q", e.Status, mask(e.Message))
	if e.inAnswer {
		text = fmt.Sprintf("the server reported an error: %.500q", mask(e.Message))
	}
	if id := cmp.Or(e.header.Get("X-Request-Id"), e.header.Get("X-Oai-Request-Id")); id != "" {
		text += fmt.Sprintf(" (request %.80q)", mask(id))
	}
	return text
}

// Says reports whether the error holds any of the lower-case phrases. Servers
// differ in the shape of an error, so its whole body is searched.
func (e *ServerError) Says(phrases ...string) bool {
	said := strings.ToLower(e.Message + "\n" + e.body)
	for _, phrase := range phrases {
		if strings.Contains(said, phrase) {
			return true
		}
	}
	return false
}

// RefusesStream says whether the server would take the request without streaming.
// OpenAI streams some models to no one, and others only to verified organisations.
func (e *ServerError) RefusesStream() bool {
	return (e.Status == http.StatusBadRequest || e.Status == http.StatusUnprocessableEntity) && !e.inAnswer &&
		regexp.MustCompile(`(?i)\bstream`).MatchString(e.Message) // not "upstream"
}

// readRefusal is the SDK middleware that makes a ServerError of an error status.
// The SDK's own error knows only OpenAI's shape, and holds the request's key.
func readRefusal(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := next(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status alone is a report
	e := parseError(body)
	e.Status, e.header = response.StatusCode, response.Header
	e.RetryAfter = cmp.Or(e.RetryAfter, retryAfter(response.Header))
	return nil, e
}

// ErrorInAnswer reads an error that came inside a 200, or returns nil if data
// holds none.
func ErrorInAnswer(data []byte) error {
	switch string(data) {
	case "", "null", `""`, "{}":
		return nil
	}
	e := parseError(data)
	e.inAnswer = true
	switch {
	case e.Status != 0:
	case e.Says("rate_limit", "rate limit"):
		e.Status = http.StatusTooManyRequests
	case e.Says("server_error", "overloaded", "unavailable"):
		e.Status = http.StatusServiceUnavailable
	}
	return e
}

// parseError reads {"error": {...}}, {"error": "..."}, {"detail": "..."} and the
// inner values alone. Anything else is its own message.
func parseError(body []byte) *ServerError {
	var fields struct {
		Error, Code     json.RawMessage
		Message, Detail string
		ResetsAt        float64 `json:"resets_at"`
		ResetsIn        float64 `json:"resets_in_seconds"`
	}
	var text string
	// Both take what fits and leave the rest.
	_ = json.Unmarshal(body, &fields)
	if len(fields.Error) > 0 {
		_ = json.Unmarshal(fields.Error, &fields)
		_ = json.Unmarshal(fields.Error, &text)
	}
	_ = json.Unmarshal(body, &text)

	e := &ServerError{body: string(body), Message: cmp.Or(fields.Message, fields.Detail, text, strings.TrimSpace(string(body)))}
	if status, _ := strconv.Atoi(strings.Trim(string(fields.Code), `"`)); status >= 400 && status < 600 {
		e.Status = status
	}
	e.RetryAfter = cmp.Or(duration(fields.ResetsAt-float64(time.Now().Unix()), time.Second), duration(fields.ResetsIn, time.Second))
	return e
}

// retryAfter reads the headers that the SDK's own retries read, in their order.
func retryAfter(header http.Header) time.Duration {
	milliseconds, _ := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64)
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = time.Until(date).Seconds()
	}
	return cmp.Or(duration(milliseconds, time.Millisecond), duration(seconds, time.Second))
}

// duration is zero unless n is positive, and at most a year.
func duration(n float64, unit time.Duration) time.Duration {
	if n > 0 {
		return time.Duration(min(n*float64(unit), float64(365*24*time.Hour)))
	}
	return 0
}
