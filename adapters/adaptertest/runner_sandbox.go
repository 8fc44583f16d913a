package adaptertest

import (
	"net"
	"os"
	"path/filepath"

	"github.com/cueline-go/cueline/runner"
)

// sandbox has a job try a file and a listener of the suite's own, first without
// leave and then with it. Of a [runner.Simulator] it asks only the right reports.
func (r runnerTest) sandbox() {
	sandboxer, ok := r.runner.(runner.Sandboxer)
	if !ok {
		r.t.Skip("not a Sandboxer")
	}
	outside := r.t.TempDir()
	listener, err := new(net.ListenConfig).Listen(r.ctx, "tcp", "127.0.0.1:0")
	r.is.NoErr(err)
	defer listener.Close()
	script := jobScript{Read: filepath.Join(outside, "old"), Write: filepath.Join(outside, "new"), Connect: listener.Addr().String()}
	r.is.NoErr(os.WriteFile(script.Read, nil, 0o600))
	jobIn := func(box runner.Sandbox) scriptedJob {
		job := r.job(script)
		box.Writable = append(box.Writable, job.jobScript.Dir)
		if job.Sandbox = &box; job.Workspace == "" {
			job.Workspace = r.t.TempDir()
		}
		return job
	}

	if sandboxer.CanSandbox(r.ctx) != nil {
		job := jobIn(runner.Sandbox{})
		r.is.True(r.runner.Available(r.ctx, job.Job) != nil)
		out := r.run(runner.Failed, job.Job)
		r.is.True(out.Error != "" && !out.Sandboxed)
		r.is.Equal(job.starts(), 0) // it never runs without its sandbox
		return
	}
	_, simulated := r.runner.(runner.Simulator)
	for _, test := range []struct {
		box     runner.Sandbox
		managed string
	}{
		{runner.Sandbox{}, ""},
		{runner.Sandbox{Readable: []string{outside}}, "read "},
		{runner.Sandbox{Network: true}, "connect"},
		{runner.Sandbox{Writable: []string{outside}}, "read write "},
	} {
		job := jobIn(test.box)
		r.is.NoErr(r.runner.Available(r.ctx, job.Job))
		out := r.run(runner.Succeeded, job.Job)
		r.is.True(out.Sandboxed)
		if !simulated {
			r.is.Equal(out.Output, test.managed)
		}
	}
	r.is.True(!r.run(runner.Succeeded, r.job(jobScript{}).Job).Sandboxed)
}
