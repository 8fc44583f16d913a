package controller

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/cueline-go/cueline/envelope"
)

// judge gives the reply its verdict. Every job is validated, with its route and
// its paths, before any is registered, and all the faults go back together.
func (d *driver) judge(ctx context.Context) payload {
	r := d.run
	command, malformed := envelope.Parse(*r.Talk.Reply, r.identity())
	found := faults(malformed)
	var routes []route
	if len(found) == 0 {
		var fresh []envelope.JobSpec
		fresh, found = r.vet(command)
		for _, spec := range fresh {
			routes = append(routes, d.route(ctx, spec, &found))
		}
	}
	if len(found) == 0 {
		return &commandAccepted{Command: command, Hash: hashJSON(command), Routes: routes}
	}
	found = found[:min(len(found), 100)]
	for i := range found {
		found[i].Message = d.brief(found[i].Message)
	}
	return &responseRejected{Faults: found, RepairAttempt: r.Talk.Effort.Repairs}
}

func (d *driver) route(ctx context.Context, spec envelope.JobSpec, found *faults) route {
	r, rt := d.run, route{Key: spec.Key}
	if r.kindOf(spec) == CheckJob || spec.Mode == envelope.Work && r.Policy.Work == WorkDeny {
		return rt
	}
	var err error
	if spec.Workdir != "" {
		if rt.Dir, err = d.files.Resolve(".", spec.Workdir); err != nil {
			found.add(faultPathOutside, "job %s: workdir: %v", spec.Key, err)
		}
	}
	if rt.Owns, err = mapPaths(spec.Owns, func(path string) (string, error) { return d.files.Resolve(cmp.Or(rt.Dir, "."), path) }); err != nil {
		found.add(faultPathOutside, "job %s: owns: %v", spec.Key, err)
	}

	req := r.setup().request(spec)
	req.JobID, req.Dir = r.jobID(spec.Key), filepath.Join(r.Workdir, filepath.FromSlash(rt.Dir))
	candidate, err := r.Routing.Choose(ctx, req, d.Runner.Available)
	if err != nil {
		why := routingFailure(err)
		found.add(string(why.Code), "job %s: %s", spec.Key, why.Message)
	}
	rt.Candidate = candidate.ID
	return rt
}
