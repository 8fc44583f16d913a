// Package controller drives runs. Most programs use it through package cueline,
// which adds the defaults. The author of an adapter needs [BrowserAdapter] and
// its errors.
//
// Every decision is made by a pure core, in internal/core. This package does the
// I/O, in one loop:
//
//  1. Ask the core for a plan.
//  2. Append the plan's events to the log, and wait until they are on disk.
//  3. Start the plan's effects, each in a goroutine: send a prompt, run a job.
//  4. Wait for a result, a signal or a timer, record it, and go back to 1.
//
// [Config.Start] appends a run's first event and enters the loop.
// [Config.Continue] replays the log and enters the same loop, which is all the
// recovery that there is. driver.go has the loop, and each do_ file one kind of
// effect.
package controller
