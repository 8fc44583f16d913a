package controller

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/cueline-go/cueline/controller/internal/core"
)

// routeJobs resolves each job's paths, and finds a program that can take it.
func (d deps) routeJobs(ctx context.Context, e core.RouteJobs) taskResult {
	facts := make([]core.RouteFacts, len(e.Jobs))
	for i, job := range e.Jobs {
		if !job.Skip {
			facts[i] = d.routeJob(ctx, e.Setup, job)
		}
	}
	return reported(e.Routed(facts, d.mask))
}

func (d deps) routeJob(ctx context.Context, setup core.Setup, job core.JobToRoute) (f core.RouteFacts) {
	if job.Spec.Workdir != "" {
		f.Dir, f.DirErr = d.files.Resolve(".", job.Spec.Workdir)
	}
	f.Owns, f.OwnsErr = mapPaths(job.Spec.Owns, func(path string) (string, error) { return d.files.Resolve(cmp.Or(f.Dir, "."), path) })

	req := setup.Request(job.Spec)
	req.JobID, req.Dir = job.ID, filepath.Join(req.Workspace, filepath.FromSlash(f.Dir))
	candidate, err := setup.Routing.Choose(ctx, req, d.available(setup))
	if f.Candidate = candidate.ID; err != nil {
		f.CandidateErr = routingFailure(err)
	}
	return f
}
