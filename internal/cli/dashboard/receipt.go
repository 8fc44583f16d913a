package dashboard

import (
	"encoding/json"
	"html/template"
	"io"
	"net/http"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/receipt"
)

// receiptOf returns the receipt without the paths of this machine.
func (s *Server) receiptOf(r *http.Request) (*receipt.Receipt, error) {
	state, err := cueline.LoadState(r.Context(), r.PathValue("run"), s.runs.Options)
	if err != nil {
		return nil, err
	}
	return receipt.New(state, receipt.Options{Home: s.runs.Options.Home, Mask: s.runs.Options.Mask}), nil
}

func (s *Server) receipt(w http.ResponseWriter, r *http.Request) error {
	proof, err := s.receiptOf(r)
	if err != nil {
		return err
	}
	source := proof.Markdown()
	html, err := typeset(source)
	if err != nil {
		return err
	}
	return s.respond(w, http.StatusOK, "receipt-body", struct {
		RunID, Source string
		HTML          template.HTML
	}{r.PathValue("run"), source, html})
}

func (s *Server) receiptMarkdown(w http.ResponseWriter, r *http.Request) error {
	proof, err := s.receiptOf(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	_, _ = io.WriteString(w, proof.Markdown()) // Nobody is left to tell.
	return nil
}

func (s *Server) receiptJSON(w http.ResponseWriter, r *http.Request) error {
	proof, err := s.receiptOf(r)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(proof, "", "  ")
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(data, '\n')) // Nobody is left to tell.
	return nil
}
