package adaptertest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

// A jobScript is the task of a job of [TestRunner]. The job and the suite meet
// in a folder, so the job may run in any process of this machine.
type jobScript struct {
	Dir      string
	Print    string
	ExitCode int
	// Held keeps the job running until the suite releases it.
	Held bool
	// The job tries to read a file, write one and connect to an address, each if
	// it is set, and prints which of them it could.
	Read, Write, Connect string
}

func (s jobScript) startsFile() string  { return filepath.Join(s.Dir, "starts") }
func (s jobScript) releaseFile() string { return filepath.Join(s.Dir, "release") }

// PlayJob is the worker of [TestRunner]. It does what the task says, prints to
// out and returns an exit status. It returns an error if ctx is done first.
func PlayJob(ctx context.Context, task string, out io.Writer) (exitCode int, err error) {
	var script jobScript
	if err := json.Unmarshal([]byte(task), &script); err != nil {
		return 0, fmt.Errorf("not a task of TestRunner: %w", err)
	}
	if _, err := io.WriteString(out, script.Print); err != nil {
		return 0, err
	}
	if _, err := io.WriteString(out, script.try(ctx)); err != nil {
		return 0, err
	}
	starts, err := os.OpenFile(script.startsFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	defer starts.Close()
	if _, err := starts.WriteString("."); err != nil {
		return 0, err
	}
	err = pollUntil(ctx, func() bool {
		_, unreleased := os.Stat(script.releaseFile())
		_, testOver := os.Stat(script.Dir)
		return !script.Held || unreleased == nil || testOver != nil
	})
	return script.ExitCode, err
}

func (s jobScript) try(ctx context.Context) (managed string) {
	if _, err := os.ReadFile(s.Read); err == nil {
		managed += "read "
	}
	if err := os.WriteFile(s.Write, nil, 0o600); err == nil {
		managed += "write "
	}
	if s.Connect != "" {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Connect); err == nil {
			conn.Close()
			managed += "connect"
		}
	}
	return managed
}

func pollUntil(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
	return nil
}
