package temporal

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
)

// A jobRef is the one ref of a job on the remote. The driver creates it with the
// job's files, the worker advances it to the result, and the driver deletes it.
type jobRef struct {
	namespaceID, jobID string
	created            time.Time
}

const refRoot = "refs/cueline/"

func (r jobRef) String() string {
	return fmt.Sprintf("%s%s/%s/%d", refRoot, r.namespaceID, r.jobID, r.created.UnixMilli())
}

// parseRef accepts nothing but a job's ref, so no branch or tag can pass for one.
func parseRef(name string) (_ jobRef, ok bool) {
	parts := strings.Split(strings.TrimPrefix(name, refRoot), "/")
	if len(parts) != 3 {
		return jobRef{}, false
	}
	millis, _ := strconv.ParseInt(parts[2], 10, 64) // the comparison below finds a bad number
	ref := jobRef{parts[0], parts[1], time.UnixMilli(millis)}
	return ref, isPlainID(ref.namespaceID) && isPlainID(ref.jobID) && ref.String() == name
}

// deleteRefs deletes a job's refs, and any that a driver left behind for good.
func (r *Runner) deleteRefs(ctx context.Context, jobID string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*callTimeout)
	defer cancel()
	return r.remote.throughOutage(ctx, r.opts.LostAfter, func() error {
		return r.remote.deleteRefs(ctx, refRoot+r.origin.namespaceID+"/", func(name string) bool {
			ref, ok := parseRef(name)
			return ok && (ref.jobID == jobID || r.isAbandoned(ctx, ref))
		})
	})
}

// isAbandoned says whether no driver can have a use for a ref any more. A result
// stays for as long as the server remembers its job, since Continue may fetch it.
func (r *Runner) isAbandoned(ctx context.Context, ref jobRef) bool {
	// A driver creates the ref before the workflow, and its clock may differ.
	if time.Since(ref.created) < time.Hour {
		return false
	}
	workflow, err := r.client.DescribeWorkflow(ctx, ref.jobID, "")
	if err != nil {
		return notFound(err)
	}
	return workflow.Status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING && workflow.Status != enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
}
