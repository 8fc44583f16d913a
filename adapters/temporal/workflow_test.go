package temporal

import (
	"testing"
	"time"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/runner"
)

func TestHowOftenAWorkerReports(t *testing.T) {
	for asked, want := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Second: time.Second, time.Hour: 15 * time.Second} {
		is.New(t).Equal(newRequest(runner.Job{}, Options{LostAfter: time.Minute, Heartbeat: asked}).heartbeat(), want)
	}
}
