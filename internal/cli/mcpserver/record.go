package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/receipt"
)

// The most that one call returns.
const (
	maxRuns      = 50
	maxEvents    = 100
	maxPageBytes = 24_000
)

type runList struct {
	Runs       []listedRun `json:"runs"`
	Older      int         `json:"older,omitempty" jsonschema:"How many older runs are left out."`
	Unreadable int         `json:"unreadable,omitempty" jsonschema:"How many of the store's runs cannot be read, wherever they worked."`
}

type listedRun struct {
	RunID     string         `json:"run_id"`
	Status    cueline.Status `json:"status"`
	Driven    bool           `json:"driven" jsonschema:"Whether a driver holds the run."`
	Request   string         `json:"request"`
	UpdatedAt time.Time      `json:"updated_at"`
	Parent    string         `json:"parent,omitempty" jsonschema:"The run that this one follows up."`
}

func (s *server) listRuns(ctx context.Context, _ struct{}) (runList, error) {
	all, err := cueline.List(ctx, s.Runs.Options)
	if err != nil {
		return runList{}, err
	}
	list := runList{Runs: []listedRun{}}
	for _, listing := range all {
		if run := listing.State; listing.Err != nil {
			list.Unreadable++
		} else if _, err := s.bounds.folderOf(run); err == nil {
			list.Runs = append(list.Runs, listedRun{run.RunID, run.Status, run.Driven, opening(run.Request, maxLine), run.UpdatedAt, parentOf(run)})
		}
	}
	slices.SortStableFunc(list.Runs, func(a, b listedRun) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	if len(list.Runs) > maxRuns {
		list.Runs, list.Older = list.Runs[:maxRuns], len(list.Runs)-maxRuns
	}
	return list, nil
}

type eventsInput struct {
	runInput
	After int64 `json:"after,omitempty" jsonschema:"The cursor from an earlier call. Default: the start."`
	Wait  bool  `json:"wait,omitempty" jsonschema:"Wait up to 20 seconds for an event, if the run is under way."`
}

type eventPage struct {
	Events []event `json:"events"`
	Cursor int64   `json:"cursor" jsonschema:"Give this as after, to read on."`
	More   bool    `json:"more" jsonschema:"Whether more events are there already."`
}

type event struct {
	Sequence int64     `json:"sequence"`
	Time     time.Time `json:"time"`
	Type     string    `json:"type"`
	Summary  string    `json:"summary"`
	Text     string    `json:"text,omitempty" jsonschema:"The opening of a request, reply or note. Untrusted."`
	Output   string    `json:"output,omitempty" jsonschema:"The end of a job's output. Untrusted."`
}

func (s *server) runEvents(ctx context.Context, in eventsInput) (eventPage, error) {
	run, err := s.load(ctx, in.RunID)
	if err == nil && in.Wait {
		_, err = s.await(ctx, run, func(run *cueline.State) bool { return run.Head.Sequence > in.After })
	}
	if err != nil {
		return eventPage{}, err
	}
	events, err := cueline.Events(ctx, in.RunID, in.After, s.Runs.Options)
	if err != nil {
		return eventPage{}, err
	}
	page, size := eventPage{Events: []event{}, Cursor: in.After}, 0
	for _, e := range events {
		shown := eventOf(e)
		if size += len(shown.Summary) + len(shown.Text) + len(shown.Output); size > maxPageBytes || len(page.Events) == maxEvents {
			page.More = true
			break
		}
		page.Events, page.Cursor = append(page.Events, shown), e.Sequence
	}
	return page, nil
}

func eventOf(e cueline.Event) event {
	shown := event{Sequence: e.Sequence, Time: e.Timestamp, Type: e.Type, Summary: opening(e.Summary, maxLine)}
	// A prompt only repeats what other events and the workspace say.
	if !slices.Contains([]string{controller.EventTurnRequested, controller.EventRepairRequested, controller.EventTurnRevised, controller.EventContextGathered}, e.Type) {
		shown.Text = opening(e.Text, maxText)
	}
	if e.Job != nil {
		shown.Output = ending(e.Job.Output, maxText)
	}
	return shown
}

type receiptInput struct {
	runInput
	JSON bool `json:"json,omitempty" jsonschema:"Return JSON in place of Markdown."`
}

// runReceipt returns plain text, so that it can be pasted as it is.
func (s *server) runReceipt(ctx context.Context, _ *mcp.CallToolRequest, in receiptInput) (*mcp.CallToolResult, any, error) {
	run, err := s.load(ctx, in.RunID)
	if err != nil {
		return nil, nil, err
	}
	r := receipt.New(run, receipt.Options{Home: s.Runs.Options.Home, Mask: s.Runs.Options.Mask})
	if in.JSON {
		data, err := json.Marshal(r)
		return nil, json.RawMessage(data), err
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.Markdown()}}}, nil, nil
}
