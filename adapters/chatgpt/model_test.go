package chatgpt

import (
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/controller"
)

func TestModelNames(t *testing.T) {
	for _, c := range []struct {
		model, label string
		want         bool
	}{
		{"Pro", "5.6 Pro", true},
		{"pro", "Pro Extended", true},
		{"gpt-5.6-pro", "ChatGPT 5.6 Pro", true},
		{"extra-high", "Extra High", true},
		{"High", "Extra High", false},
		{"6 Pro", "5.6 Pro", false},
		{"Pro Extended", "Pro", false},
		{"Pro", "", false},
	} {
		t.Run(c.model+" as "+c.label, func(t *testing.T) { is.New(t).Equal(parseModel(c.model).names(c.label), c.want) })
	}
}

func TestModelContradicts(t *testing.T) {
	for _, c := range []struct {
		model, slug string
		want        bool
	}{
		{"Pro", "", false},
		{"5.6 Pro", "gpt-5-6-pro", false},
		{"High", "gpt-5-6-thinking", false},
		{"Pro", "gpt-5-6-thinking", true},
		{"6 Pro", "gpt-5-6-pro", true},
		{"Instant", "gpt-5-mini", true},
		{"High", "gpt-5-6-pro", true},
		{"专业", "gpt-5-6-pro", false},
	} {
		t.Run(c.model+" by "+c.slug, func(t *testing.T) { is.New(t).Equal(parseModel(c.model).contradicts(c.slug), c.want) })
	}
}

func TestWithNoSiteConfiguredARolloverStaysWhereTheRunWas(t *testing.T) {
	is := is.New(t)
	a, err := New(Options{ProfileDir: t.TempDir()})
	is.NoErr(err)
	_, err = a.placeOf(controller.Turn{RunID: "run", Address: "http://127.0.0.1:1/g/g-p-1-x/c/abc"})
	is.NoErr(err)
	next, err := a.placeOf(controller.Turn{RunID: "run"})
	is.NoErr(err)
	is.Equal(next.String(), "http://127.0.0.1:1/g/g-p-1-x/project")

	for _, address := range []string{"file:///c/abc", "javascript:alert(1)", "http://site.invalid/c/abc", "http://127.0.0.1:1/settings"} {
		_, err := a.placeOf(controller.Turn{Address: address})
		is.True(hasCode(err, CodeOptionInvalid))
	}
}
