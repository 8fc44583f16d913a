package receipt_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/receipt"
)

func TestHeadReadsAReceiptHoweverItWasSaved(t *testing.T) {
	g := newRig(t, fake.Complete("Done."))
	state := g.run("Any.", cueline.Complete)
	r := g.receipt(state, receipt.Options{})
	compact, err := json.Marshal(receipt.New(state, receipt.Options{}))
	g.NoErr(err)
	for _, form := range []string{r.markdown, r.json, string(compact)} {
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(form)
		g.NoErr(err)
		for name, text := range map[string]string{
			"CRLF":              strings.ReplaceAll(form, "\n", "\r\n"),
			"byte order mark":   "\ufeff" + form,
			"UTF-16":            wide,
			"in a pull request": "Fixes it.\n{\"other\": 1}\n{ no JSON\n{\n" + form + "\nThanks!",
			"in both forms":     r.markdown + form,
		} {
			if runID, hash, err := receipt.Head([]byte(text)); runID != "test" || hash != state.Head.Hash {
				t.Errorf("%s: got %q, %q, %v", name, runID, hash, err)
			}
		}
	}
}

func TestHeadRefusesToGuess(t *testing.T) {
	g := newRig(t, fake.Complete("Done."))
	state := g.run("Any.", cueline.Complete)
	r, hash := g.receipt(state, receipt.Options{}), state.Head.Hash
	for _, bad := range []struct{ text, says string }{
		{"", "no receipt"},
		{r.markdown[:len(r.markdown)-10], "no receipt"},
		{r.json[:len(r.json)-10], "no receipt"},
		{strings.ReplaceAll(r.markdown, "\n", "\n> "), "no receipt"},
		{r.markdown + strings.Replace(r.json, hash, strings.Repeat("0", 64), 1), "different heads"},
		{strings.Replace(r.markdown, hash, hash[1:], 1), "damaged"},
		{strings.Replace(r.json, hash, "", 1), "damaged"},
		{strings.Replace(r.json, `"test"`, `"../test"`, 1), "damaged"},
		{r.markdown + strings.Repeat("\n", 1<<20), "limit"},
	} {
		_, _, err := receipt.Head([]byte(bad.text))
		g.True(err != nil)
		g.has(err.Error(), bad.says)
	}
}

func TestReceiptExposesAReplacedLog(t *testing.T) {
	g := newRig(t, fake.Blocked("No."), fake.Complete("Yes."))
	saved := g.receipt(g.run("Any.", cueline.Blocked), receipt.Options{})
	g.NoErr(cueline.Delete(t.Context(), "test", g.opts))
	g.run("Any.", cueline.Complete)

	_, err := cueline.Verify(t.Context(), "test", "", g.opts)
	g.NoErr(err) // the chain alone cannot tell
	_, err = cueline.Verify(t.Context(), "test", saved.at("head.hash"), g.opts)
	refusal, ok := errors.AsType[*cueline.Error](err)
	g.True(ok)
	g.Equal(refusal.Code, controller.CodeVerifyFailed)
}
