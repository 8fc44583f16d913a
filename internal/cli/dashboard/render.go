package dashboard

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/steer"
	"github.com/cueline-go/cueline/internal/display"
)

//go:embed assets templates
var files embed.FS

func (s *Server) parseTemplates() (*template.Template, error) {
	return template.New("").Funcs(template.FuncMap{
		"link":        s.link,
		"version":     func() string { return s.config.Version },
		"canContinue": func() bool { return s.runs.StartDriver != nil },
		"canStart":    func() bool { return s.config.Start != nil },
		"canFollowUp": func() bool { return s.config.FollowUp != nil },
		"clip":        display.Clip,
		"digest":      digest,
		"title":       title,
		"sentence":    sentence,
		"folder":      withTilde,
		"base":        filepath.Base,
		"project":     steer.Project,
		"plain":       display.Plain,
		"reveal":      display.Reveal,
		"headline":    display.Headline,
		"markdown":    markdown,
		"duration":    display.Duration,
		"ago":         display.Ago,
		"size":        size,
		"count":       display.Count,
		"words":       func(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") },
		"join":        strings.Join,
	}).ParseFS(files, "templates/*.html")
}

func (s *Server) render(name string, data any) (string, error) {
	var html strings.Builder
	err := s.templates.ExecuteTemplate(&html, name, data)
	return html.String(), err
}

// respond writes nothing unless the whole template renders.
func (s *Server) respond(w http.ResponseWriter, status int, name string, data any) error {
	html, err := s.render(name, data)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, html) // Nobody is left to tell.
	return nil
}

// A handler returns an error only if it has written nothing.
type handler func(w http.ResponseWriter, r *http.Request) error

// page shows a handler's error as a page.
func (s *Server) page(h handler) http.Handler {
	return withTextErrors(func(w http.ResponseWriter, r *http.Request) error {
		if err := h(w, r); err != nil {
			return s.respond(w, statusOf(err), "error-page", display.Plain(err.Error()))
		}
		return nil
	})
}

// withTextErrors gives a handler's error as text for the script to show, with its code
// in a header.
func withTextErrors(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := h(w, r); err != nil {
			if known, ok := errors.AsType[*cueline.Error](err); ok {
				w.Header().Set("Cueline-Code", string(known.Code))
			}
			if errors.Is(err, steer.ErrNotContinued) {
				w.Header().Set("Cueline-Recorded", "true")
			}
			http.Error(w, explain(err), statusOf(err))
		}
	})
}

// A refusal is a fault in the request itself.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string { return r.message }

// number reads a parameter that counts something. Absent, it is zero.
func number(name, text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if text != "" && (err != nil || n < 0) {
		return 0, refusal{http.StatusBadRequest, fmt.Sprintf("%s must be a whole number, not %.40q", name, text)}
	}
	return n, nil
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	if known, ok := errors.AsType[*cueline.Error](err); ok {
		switch known.Code {
		case controller.CodeRunNotFound, controller.CodeRunIDInvalid, controller.CodeJobNotFound:
			return http.StatusNotFound
		case controller.CodeStoreFailed, controller.CodeLogInvalid, controller.CodeFormatUnknown:
			return http.StatusInternalServerError
		}
		return http.StatusConflict
	}
	return http.StatusInternalServerError
}

// explain words an error for a person, who has no use for its code.
func explain(err error) string {
	text := err.Error()
	if known, ok := errors.AsType[*cueline.Error](err); ok {
		cause := known.Message
		if known.Next != "" {
			cause = strings.TrimSuffix(cause, ".") + ". " + sentence(known.Next)
		}
		text = strings.Replace(text, known.Error(), cause, 1)
	}
	return sentence(text)
}

// sentence gives a message of the library's a capital and a full stop. One that
// begins with a name, such as "go.mod", keeps its case.
func sentence(text string) string {
	text = strings.TrimSpace(display.Plain(text))
	word, _, _ := strings.Cut(text, " ")
	if first, size := utf8.DecodeRuneInString(text); size > 0 && !strings.ContainsAny(word, "./_-") {
		text = string(unicode.ToUpper(first)) + text[size:]
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// digest makes any text fit for an element's id.
func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// withTilde shortens a path in the user's home folder.
func withTilde(path string) string {
	if home, err := os.UserHomeDir(); err == nil {
		if rest, ok := strings.CutPrefix(path, home+string(filepath.Separator)); ok {
			path = filepath.Join("~", rest)
		}
	}
	return display.Line(path)
}

func size(bytes int64) string {
	switch {
	case bytes < 1000:
		return display.Count(int(bytes), "byte")
	case bytes < 1000_000:
		return fmt.Sprintf("%.1f kB", float64(bytes)/1e3)
	default:
		return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
	}
}
