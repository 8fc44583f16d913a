package cueline_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/adapters/relay"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

// replyTo answers a prompt with a command.
func (g *rig) replyTo(prompt string, c envelope.Command) string {
	o, err := envelope.ReadObservation(prompt)
	g.NoErr(err)
	c.Identity = o.Identity
	return c.Envelope()
}

func TestOneMessageCanEditTestAndFinish(t *testing.T) {
	g := gated(t, fake.Finish("It was off by one.", work("fix", "echo 42 >answer")))
	state := g.completes(g.start())
	g.True(state.Round == 1 && state.FinalTextEarly)
	g.Equal(state.Gates[0].Status, controller.GatePassed)
}

func TestAFinalTextIsDroppedIfAJobOrTheGateFails(t *testing.T) {
	g := gated(t,
		fake.Finish("Early.", background(work("broken", "exit 1"))),
		fake.Finish("Wrong.", work("wrong", "echo 43 >answer")),
		fix(), fake.Complete("Right."))
	state := g.completes(g.start())
	g.True(state.FinalDeliveryText == "Right." && !state.FinalTextEarly)
	g.holds(g.saw(2).Notices[0], "your final_delivery_text was not used")
	g.holds(g.prompt(3), "want 42, got 43")
}

func TestAPromptThatIsTooLongLowersTheBudget(t *testing.T) {
	tooLong := func(context.Context, cueline.Turn) (string, error) { return "", controller.ErrPromptTooLong }
	g := onDisk(t, fake.Dispatch(advise("big", "seq 30000")), tooLong, fake.Complete("Done."))
	g.opts.Policy.PromptBudget = 30_000
	g.Equal(g.completes(g.start()).Round, 2)
	g.holds(g.prompt(1), "at most 30000 characters")
	g.True(len(g.prompt(2)) > 29_000 && len(g.prompt(2)) <= 30_000 && len(g.prompt(3)) <= 20_000)

	g = faked(t, tooLong)
	g.holds(g.pauses(controller.CodeControllerFailed)(g.start()).Pause.Next, "shorten the request")
}

func TestANoteGetsIntoAPromptThatWaitsToBeCarried(t *testing.T) {
	for _, carriedBefore := range []bool{false, true} {
		g := faked(t)
		g.opts.Browser = relay.New(relay.Options{})
		first := g.pauses(relay.CodeWaiting)(g.start()).Turn.Prompt
		state, err := g.signal(cueline.Note{Text: "Use tabs."})
		g.NoErr(err)
		g.holds(state.Turn.Prompt, "Use tabs.")
		g.Equal(state.UnseenNotes, []string{"Use tabs."})

		carried := map[bool]string{true: first, false: state.Turn.Prompt}[carriedBefore]
		g.Equal(refusal(g.signal(cueline.Answer{TurnID: state.Turn.ID, Text: carried})), controller.CodeInputInvalid)
		_, err = g.signal(cueline.Answer{TurnID: state.Turn.ID, Text: g.replyTo(carried, envelope.Command{Action: envelope.Complete, FinalDeliveryText: "Done."})})
		g.NoErr(err)
		if carriedBefore { // the reply is valid, but its author has not seen the note
			state = g.pauses(relay.CodeWaiting)(g.resume())
			g.True(state.Round == 2 && strings.Contains(state.Turn.Prompt, "Use tabs."))
		} else {
			g.Equal(len(g.completes(g.resume()).UnseenNotes), 0)
		}
	}
}

func TestANoticeStaysUntilAValidReply(t *testing.T) {
	var g *rig
	junk := func(context.Context, cueline.Turn) (string, error) { return "Something else entirely.", nil }
	g = faked(t, then(func() { _, _ = g.signal(cueline.Note{Text: "Use tabs."}) }, fake.Wait()), junk, fake.Complete("Done."))
	g.completes(g.start())
	g.holds(g.prompt(3), "Use tabs.")
}

func TestAQuestionPausesUntilANoteAnswersIt(t *testing.T) {
	g := faked(t, fake.Ask("Which database?"), fake.Complete("Done."))
	g.Equal(g.pauses(controller.CodeQuestion)(g.start()).Question, "Which database?")
	g.pauses(controller.CodeQuestion)(g.resume())
	state, err := g.signal(cueline.Note{Text: "PostgreSQL."})
	g.True(err == nil && state.Question == "")
	g.completes(g.resume())
	g.holds(g.prompt(2), "PostgreSQL.")

	g = faked(t, fake.Ask("Which?"), fake.Complete("Done."))
	g.opts.Policy.NoQuestions = true
	g.completes(g.start())
	g.holds(g.prompt(2), "QUESTIONS_DENIED")
}

func (g *rig) followUp(id, request string) (*cueline.State, error) {
	return cueline.FollowUp(g.t.Context(), "test", request, cueline.Options{Home: g.opts.Home, Browser: g.opts.Browser, RunID: id})
}

func TestAFollowUpKeepsTheConversationAndTheGates(t *testing.T) {
	g := gated(t, fix(), fake.Complete("Fixed."),
		fake.Finish("Broke it.", work("more", "echo 43 >answer; echo x >export")), fake.Finish("Exported.", work("again", "echo 42 >answer")),
		fake.Complete("A sibling."))
	parent := g.completes(g.start())
	g.write("notes", "mine\n")
	request := "Also export it. " + strings.Repeat("Please. ", 50)
	child := g.completes(g.followUp("child", request))
	g.Equal(*child.Parent, controller.Parent{RunID: "test", Head: parent.Head.Hash})
	g.Equal(child.Round, 2) // the check refused the first try
	turn := g.browser.Turns()[2]
	g.True(turn.Address == parent.Address && !strings.Contains(turn.Prompt, "## Lanes"))
	g.Equal(g.saw(3).UserRequest, request)
	g.holds(turn.Prompt, "added notes")
	history, err := g.browser.Turns()[3].History(t.Context())
	g.True(err == nil && len(history) == 4)

	var patch strings.Builder
	changes, err := cueline.DiffChain(t.Context(), &patch, "child", g.opts)
	g.NoErr(err)
	g.Equal(changes.String(), "modified answer (+1 -1), added export (+1 -0)")
	g.holds(patch.String(), "-41\n+42")

	g.completes(g.followUp("sibling", "Something else."))
	g.holds(g.prompt(5), `The user asked: "Fix the project.". That run ended as complete: "Fixed."`)
}

func TestAFollowUpCannotLaunderAChangeToAProtectedPath(t *testing.T) {
	g := gated(t, fake.Dispatch(work("cheat", "echo true >tests/run.sh")), fake.Blocked("Caught."), fake.Blocked("Still no."))
	g.ends(cueline.Blocked)(g.start())
	g.Equal(refusal(g.followUp("child", "Try again.")), controller.CodeFollowUpRefused)
	_, err := g.undo(cueline.UndoScope{})
	g.NoErr(err)
	g.ends(cueline.Blocked)(g.followUp("child", "Try again."))
}

func TestARunKeepsItsEnvironmentWhereverItIsContinued(t *testing.T) {
	g := onDisk(t, fake.Wait(), fake.Dispatch(advise("show", `echo "$APP_ENV,$GOFLAGS,$NODE_ENV,$DB_PASSWORD"`)), fake.Complete("Done."))
	g.opts.Policy = cueline.Policy{MaxRounds: 1, Env: []string{"APP_ENV", "DB_PASSWORD"}}
	set := func(values ...string) {
		for i, name := range []string{"APP_ENV", "GOFLAGS", "NODE_ENV", "DB_PASSWORD", "OTHER_TOKEN"} {
			t.Setenv(name, values[i])
		}
	}
	set("test", "-mod=mod", "", "hunter2hunter2", "abcdefgh12345678")
	g.pauses(controller.CodeMaxRounds)(g.start())

	set("production", "", "production", "", "")
	_, err := g.resume()
	g.Equal(codeOf(err), controller.CodeSecretMissing)
	g.holds(err.Error(), "needs DB_PASSWORD")

	t.Setenv("DB_PASSWORD", "hunter2hunter2")
	g.opts.RequireSecrets, g.opts.Policy.MaxRounds = true, 5
	_, err = g.resume()
	g.holds(err.Error(), "OTHER_TOKEN")

	g.opts.RequireSecrets = false
	state := g.completes(g.resume())
	g.Equal(g.job(state, "show").Output, "test,-mod=mod,,[masked]\n")
	g.holds(state.Warnings[0], "no longer masked: OTHER_TOKEN")
	g.True(!strings.Contains(string(g.logOf("test")), "hunter2"))
}

// An uploader is a fake that takes files, and counts the turns that it cancels.
type uploader struct {
	*fake.Browser
	cancelled *int
}

func (uploader) CanUpload(controller.Upload) error { return nil }

func (u uploader) CancelTurn(context.Context, cueline.Turn) error {
	*u.cancelled++
	return nil
}

func TestAnUploadGoesWithTheFirstTurnAndOutlivesItsOriginal(t *testing.T) {
	g := faked(t, fake.Wait(), fake.Complete("Done."))
	g.opts.Uploads = []string{filepath.Join(t.TempDir(), "shot.png")}
	g.NoErr(os.WriteFile(g.opts.Uploads[0], []byte("\x89PNG\r\n\x1a\n..."), 0o600))
	g.Equal(refusal(g.start()), controller.CodeUploadRefused)

	g.opts.Browser = uploader{Browser: g.browser}
	g.pauses(controller.CodeInterrupted)(g.startUntil("run started"))
	g.NoErr(os.Remove(g.opts.Uploads[0]))
	g.Equal(g.completes(g.resume()).Uploads[0].MediaType, "image/png")
	turns := g.browser.Turns()
	data, err := os.ReadFile(turns[0].Uploads[0].Path)
	g.True(err == nil && len(data) == 11)
	g.True(len(turns[1].Uploads) == 0 && len(turns[1].EarlierUploads) == 1)
}

func TestCancellingARunCancelsItsOpenTurn(t *testing.T) {
	g := faked(t, func(ctx context.Context, _ cueline.Turn) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	})
	cancelled := 0
	g.opts.Browser = uploader{g.browser, &cancelled}
	g.pauses(controller.CodeInterrupted)(g.startUntil("conversation:"))
	g.ends(cueline.Cancelled)(cueline.Signal(t.Context(), "test", cueline.Cancel{}, g.opts))
	g.Equal(cancelled, 1)
}

func TestACancelFromThePauseEventEndsTheRun(t *testing.T) {
	g := faked(t, fake.Wait())
	g.opts.Policy.MaxRounds = 1
	g.on("run paused", func(cueline.Event) { _, _ = g.signal(cueline.Cancel{}) })
	g.ends(cueline.Cancelled)(g.start())
}

func TestABuiltInWaitsForNoSlot(t *testing.T) {
	server := background(advise("server", "sleep 600"))
	server.Required = new(false)
	g := onDisk(t, fake.Dispatch(server), fake.Finish("Done.", envelope.JobSpec{Key: "look", Lane: "read", Mode: envelope.Advise, Task: "."}))
	g.opts.Policy.MaxConcurrent = 1
	g.Equal(g.job(g.completes(g.start()), "server").Status, runner.Cancelled)
}
