// Package adapter shows a controller adapter of one's own. Its test runs the
// conformance suite.
package adapter

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/cueline-go/cueline/controller"
)

// A Webhook posts the conversation to URL as text, and takes the body as the reply.
type Webhook struct{ URL string }

// Send asks once. Waiting and asking again are the driver's.
func (w Webhook) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	history, err := turn.History(ctx)
	if err != nil {
		return controller.Delivery{}, err
	}
	var text strings.Builder
	for _, earlier := range history {
		fmt.Fprintf(&text, "%s\n\n%s\n\n", earlier.Prompt, earlier.Reply)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, strings.NewReader(text.String()+turn.Prompt))
	if err != nil {
		return controller.Delivery{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return controller.Delivery{}, fmt.Errorf("%w: %w", controller.ErrTryLater, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return controller.Delivery{}, fmt.Errorf("%w: the webhook answered %s", controller.ErrNeedsPerson, response.Status)
	}
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return controller.Delivery{}, fmt.Errorf("%w: %w", controller.ErrReplyFailed, err)
	}
	return controller.Delivery{Reply: &controller.Reply{Text: string(reply)}}, nil
}

// Await finds no turn, since a webhook keeps none.
func (Webhook) Await(context.Context, controller.Turn) (controller.Reply, error) {
	return controller.Reply{}, controller.ErrNotThere
}
