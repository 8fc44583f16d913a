package temporal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/cueline-go/cueline/runner"
)

// An origin says where a job's workflow would be, and since when: the server
// forgets a closed workflow after the namespace's retention period.
type origin struct {
	namespaceID string
	since       time.Time
	// sendsCopies says that the driver had a remote, which decides where a job ran.
	sendsCopies bool
	// local is the origin of the local runner.
	local string
}

const (
	sharedDiskOrigin = "temporal"
	copiesOrigin     = "temporal+git"
)

func (o origin) String() string {
	kind := sharedDiskOrigin
	if o.sendsCopies {
		kind = copiesOrigin
	}
	return strings.Join([]string{kind, o.namespaceID, o.since.UTC().Format(time.RFC3339), o.local}, " ")
}

// parseOrigin takes any other text for a local runner's, as it is in a run that
// began without Temporal.
func parseOrigin(text string) origin {
	parts := strings.SplitN(text, " ", 4)
	if len(parts) != 4 || parts[0] != sharedDiskOrigin && parts[0] != copiesOrigin {
		return origin{local: text}
	}
	since, _ := time.Parse(time.RFC3339, parts[2]) // the zero time is too long ago
	return origin{parts[1], since, parts[0] == copiesOrigin, parts[3]}
}

// explainAbsence says what it means that a job has no workflow.
func (r *Runner) explainAbsence(ctx context.Context, o origin) error {
	id, retention, err := r.namespace(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", runner.ErrLost, err)
	case id != o.namespaceID:
		return fmt.Errorf("%w: it was not started in this Temporal namespace", runner.ErrLost)
	case time.Since(o.since) >= retention:
		return fmt.Errorf("%w: the namespace keeps a workflow for only %v", runner.ErrLost, retention)
	}
	return runner.ErrNotStarted
}

func (r *Runner) namespace(ctx context.Context) (id string, retention time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	ns, err := r.client.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: r.opts.Namespace})
	if err != nil {
		return "", 0, fmt.Errorf("look up the Temporal namespace %q: %w", r.opts.Namespace, err)
	}
	return ns.GetNamespaceInfo().GetId(), ns.GetConfig().GetWorkflowExecutionRetentionTtl().AsDuration(), nil
}
