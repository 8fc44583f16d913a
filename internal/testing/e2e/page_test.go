//go:build unix

package e2e

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/internal/testing/testenv"
	"github.com/cueline-go/cueline/runner"
)

// onPage puts the script behind a stand-in site, and returns the arguments of a
// run that asks it.
func (s script) onPage(u *user, layout chatgpttest.Layout) (*chatgpttest.Server, []string) {
	chromium := testenv.Chromium(u.t)
	site, err := chatgpttest.NewServer(chatgpttest.Options{Layout: layout, Respond: func(ctx context.Context, prompts []string) (string, error) {
		return s.reply(ctx, prompts[len(prompts)-1])
	}})
	u.NoErr(err)
	u.t.Cleanup(func() { site.Close() })
	return site, []string{"run", "--run-id", "test", "--chatgpt-url", site.URL, "--chrome", chromium, "--headless", "Do the work."}
}

func TestTheLoopOnEachLayout(t *testing.T) {
	const task = "Open __init__.py, then rm *.o a*.c and run `make` in ```C:\\src\\new``` 🚀\n\n\t**indented** <b>&amp;"
	for _, layout := range []chatgpttest.Layout{chatgpttest.LayoutB, chatgpttest.LayoutC} {
		t.Run(string(layout), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			release := u.latch("slow")
			var mistake sync.Once
			site, run := script{
				fake.Dispatch(
					envelope.JobSpec{Key: "stdin", Lane: "stdin", Mode: envelope.Advise, Task: task},
					envelope.JobSpec{Key: "argv", Lane: "argv", Mode: envelope.Advise, Task: task},
				),
				func(ctx context.Context, turn cueline.Turn) (string, error) {
					mistake.Do(func() { turn.RequestID = "not-this-one" })
					return fake.Dispatch(background(job("slow", envelope.Work, "cat ../slow | tee result")))(ctx, turn)
				},
				fake.Wait("slow"),
				fake.Inspect("stdin"),
				fake.Complete("All *done*."),
			}.onPage(u, layout)

			d := u.start(run...)
			d.await("round 2: reply rejected")
			d.await("round 3: wait")
			release()
			d.await("test complete")
			u.NoErr(d.Wait())

			state := u.verified()
			u.Equal(state.FinalDeliveryText, "All *done*.")
			u.True(strings.HasPrefix(state.Address, site.URL+"/c/"))
			u.Equal(state.Jobs[0].Output, task)
			u.Equal(state.Jobs[1].Output, task)
			u.Equal(u.read("project/result"), "released\n")

			prompts := site.Prompts()
			u.Equal(len(prompts), 6)
			u.True(strings.Contains(prompts[2], envelope.IDMismatch))
			reported := func(prompt int) envelope.JobReport {
				seen, err := envelope.ReadObservation(prompts[prompt])
				u.NoErr(err)
				u.Equal(len(seen.Jobs), 1)
				return seen.Jobs[0]
			}
			u.True(runner.Status(reported(3).Status).Active())
			u.Equal(reported(4).Output, "released\n")
			u.Equal(reported(5).Output, task)
		})
	}
}

func TestNoSecondPromptAfterAStopInMidThought(t *testing.T) {
	for _, stop := range []struct {
		signal os.Signal
		layout chatgpttest.Layout
		status int
	}{{os.Interrupt, chatgpttest.LayoutB, 4}, {os.Kill, chatgpttest.LayoutC, -1}} {
		t.Run(stop.signal.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			resumed := make(chan struct{})
			site, run := script{func(ctx context.Context, turn cueline.Turn) (string, error) {
				select {
				case <-resumed:
				case <-ctx.Done():
				}
				return fake.Complete("Thought through.")(ctx, turn)
			}}.onPage(u, stop.layout)

			first := u.start(run...)
			first.await("conversation: ")
			u.Equal(first.end(stop.signal), stop.status)

			second := u.start("continue", "test")
			second.await("run continued")
			close(resumed)
			second.await("test complete")
			u.NoErr(second.Wait())
			u.Equal(u.verified().FinalDeliveryText, "Thought through.")
			u.Equal(len(site.Prompts()), 1)
		})
	}
}

func TestDoctorOpensThePageAndSendsNothing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	site, run := script{}.onPage(u, chatgpttest.LayoutC)
	doctor := []string{"doctor", "--browser", "--headless", "--chatgpt-url", site.URL, "--chrome", testenv.Chromium(t)}
	report := u.cueline(doctor...)
	u.True(strings.Contains(report, "\npage\tready\n"))
	u.True(strings.Contains(report, "\nlayout\tC\n"))

	site.SetFaults(chatgpttest.SignInWall)
	for _, args := range [][]string{doctor, run} {
		said, err := u.command(args...).CombinedOutput()
		u.True(err != nil)
		u.True(strings.Contains(string(said), "cueline login"))
	}
	u.Equal(u.cueline("runs"), "No runs.\n")
	u.Equal(len(site.Prompts()), 0)
}

func TestAttachWarnsThatItsBrowserIsNotProtected(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	site, _ := script{}.onPage(u, chatgpttest.LayoutC)
	for _, command := range [][]string{{"run", "Do the work."}, {"login"}, {"doctor", "--browser"}} {
		said, err := u.command(append(command, "--chatgpt-url", site.URL, "--attach", site.URL)...).CombinedOutput()
		u.True(err != nil) // the site is no browser
		u.True(strings.Contains(string(said), "--attach is not protected"))
	}
}
