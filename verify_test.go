package cueline_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/eventlog"
)

// forge rewrites the log with a sound chain, as anyone who can write it could.
func (g *rig) forge(change func([]eventlog.Event) []eventlog.Event) {
	g.Helper()
	events, err := eventlog.NewDir(g.opts.Home).Read(g.t.Context(), "test", 0)
	g.NoErr(err)
	var head eventlog.Head
	var log []byte
	for _, e := range change(events) {
		e, err = head.Next(e.Timestamp, e.Type, e.Payload)
		g.NoErr(err)
		head, log = e.Head(), append(append(log, e.Bytes()...), '\n')
	}
	g.NoErr(os.WriteFile(g.logPath(), log, 0o600))
}

func TestVerifyCatchesAForgedLog(t *testing.T) {
	type events = []eventlog.Event
	// nth finds the nth event, from 0, that holds the text.
	nth := func(log events, n int, text string) int {
		return slices.IndexFunc(log, func(e eventlog.Event) bool {
			if bytes.Contains(e.Bytes(), []byte(text)) {
				n--
			}
			return n < 0
		})
	}
	rewrite := func(where, old, with string) func(events) events {
		return func(log events) events {
			e := &log[nth(log, 0, where)]
			e.Payload = replacing(old, with)(e.Payload)
			return log
		}
	}
	drop := func(n int, text string) func(events) events {
		return func(log events) events { at := nth(log, n, text); return slices.Delete(log, at, at+1) }
	}
	const accepted, running, succeeded = controller.EventCommandAccepted, `"status":"running"`, `"status":"succeeded"`

	g := reviewed(t, "echo VERDICT: APPROVE", fake.Dispatch(work("one", "true"), work("two", "echo 42 > answer")), fake.Complete("Done."))
	head := g.completes(g.start()).Head.Hash
	honest := g.edit(g.logPath(), bytes.Clone)
	for want, change := range map[string]func(events) events{
		"pending identity":         rewrite(accepted, `"round":1`, `"round":2`),
		"not the one in the reply": rewrite(accepted, `"task":"true"`, `"task":"evil"`),
		"started twice":            func(log events) events { at := nth(log, 0, running); return slices.Insert(log, at, log[at]) },
		"two writers overlap":      drop(0, succeeded),
		"is still running":         drop(3, succeeded),
		`"tests" did not pass`: func(log events) events {
			check := &log[nth(log, 2, succeeded)]
			check.Payload = replacing(succeeded, `"status":"failed"`)(check.Payload)
			return log
		},
		"did not approve":       rewrite(`"output":"VERDICT`, "APPROVE", "PERHAPS"),
		"also an author":        rewrite(accepted, `"candidate":"shell"`, `"candidate":"reviewer"`),
		"another tree":          rewrite(controller.EventRunCompleted, `"tree":"`, `"tree":"0`),
		"no event has the hash": rewrite(controller.EventRunCreated, "Fix", "Mix"),
	} {
		g.NoErr(os.WriteFile(g.logPath(), honest, 0o600))
		g.forge(change)
		_, err := cueline.Verify(t.Context(), "test", head, g.opts)
		g.True(err != nil)
		g.holds(err.Error(), want)
	}
}

func TestVerifyRefusesAnotherRunsLog(t *testing.T) {
	g := onDisk(t, fake.Complete("Done."))
	g.completes(g.start())
	g.NoErr(os.CopyFS(filepath.Join(g.opts.Home, "runs", "other"), os.DirFS(filepath.Dir(g.logPath()))))
	g.Equal(refusal(cueline.Verify(t.Context(), "other", "", g.opts)), controller.CodeLogInvalid)
}
