package controller

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/cueline-go/cueline/eventlog"
	"github.com/cueline-go/cueline/runner"
)

// nodeOutcome reads the result that Node wrote for a job but never logged.
func nodeOutcome(home, jobID string) (runner.Outcome, error) {
	if eventlog.CheckRunID(jobID) != nil {
		return runner.Outcome{}, runner.ErrLost
	}
	var file struct {
		Result struct {
			Status     runner.Status `json:"status"`
			ExitCode   *int          `json:"exitCode"`
			Output     string        `json:"output"`
			FinishedAt time.Time     `json:"finishedAt"`
		} `json:"result"`
	}
	data, err := os.ReadFile(filepath.Join(home, "jobs", jobID+".json"))
	if err != nil || json.Unmarshal(data, &file) != nil || file.Result.Status == "" {
		return runner.Outcome{}, runner.ErrLost
	}
	result := file.Result
	return runner.Outcome{Status: result.Status, ExitCode: result.ExitCode, Output: result.Output, FinishedAt: result.FinishedAt}, nil
}
