package runner

import (
	"os"
	"slices"

	"github.com/cueline-go/cueline/internal/sandbox"
)

// tokenEnv marks a job's processes, so that they can be found once they have
// neither the worker's session nor a parent in it.
const tokenEnv = "CUELINE_JOB_TOKEN"

// Toolchain picks from NAME=value pairs, such as [os.Environ] returns, those
// that choose and set up build tools: PATH, GOFLAGS, VIRTUAL_ENV and so on. It
// leaves out any that holds a secret, so the result may be recorded. See
// [Job.Toolchain].
func Toolchain(environ []string) []string { return sandbox.Environ(environ).Toolchain() }

// StoreCredentials names the variables that can open a PostgreSQL store of
// events. They belong in the [Job.Withhold] of workers.
func StoreCredentials() []string {
	return []string{"CUELINE_STORE", "PGPASSWORD", "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE", "PGSSLCERT", "PGSSLKEY", "PGSSLPASSWORD"}
}

// environ returns a job's environment, before any sandbox trims it.
func environ(job Job) sandbox.Environ {
	env := sandbox.Environ(os.Environ())
	if len(job.Toolchain) > 0 {
		env = env.Without(sandbox.Environ(job.Toolchain).Names()...)
		env = append(env.Without(env.Toolchain().Names()...), job.Toolchain...)
	}
	return append(env.Without(slices.Concat(job.Withhold, sandbox.Environ(job.Env).Names())...), job.Env...)
}
