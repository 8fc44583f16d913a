// Package command makes any program the controller, such as `claude -p`,
// `codex exec` or a script.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
)

// The codes of this adapter's errors.
const (
	// CodeUnavailable says that the program cannot be started.
	CodeUnavailable controller.Code = "COMMAND_UNAVAILABLE"
	// CodeFailed says that the program ended with an error.
	CodeFailed controller.Code = "COMMAND_FAILED"
	// CodeBadReply says that the program printed nothing, or too much.
	CodeBadReply controller.Code = "COMMAND_BAD_REPLY"
)

// Options configure a [Browser].
type Options struct {
	// Argv is the program and its arguments. No shell reads them.
	Argv []string
	// Dir is the program's working directory. Empty means the current one.
	Dir string
	// SecretEnv names the variables that hold the program's credentials, which
	// are then kept from workers.
	SecretEnv []string
}

// A Browser is a [controller.BrowserAdapter] that runs its program once a turn.
// The program reads the conversation so far on standard input, ending with the new
// prompt, and prints its reply, of at most 4 MiB. On Linux and macOS its process
// group ends with the turn, even if this process is killed.
type Browser struct {
	path string
	opts Options
}

// New returns the adapter, or an error if there is no such program.
func New(opts Options) (*Browser, error) {
	if len(opts.Argv) == 0 {
		return nil, unavailable(errors.New("no program was named"))
	}
	path, err := exec.LookPath(opts.Argv[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	opts.Argv, opts.SecretEnv = slices.Clone(opts.Argv), slices.Clone(opts.SecretEnv)
	return &Browser{path, opts}, nil
}

func unavailable(cause error) error {
	return &controller.Error{
		Code:    CodeUnavailable,
		Message: "the controller's program cannot start: " + cause.Error(),
		Next:    "install it, or name it by its path",
		Err:     errors.Join(controller.ErrNeedsPerson, cause),
	}
}

// missingDir explains a start that failed because the working directory is gone, which
// the system reports as if the program were.
func (b *Browser) missingDir() error {
	if _, err := os.Stat(b.opts.Dir); b.opts.Dir == "" || err == nil {
		return nil
	}
	return &controller.Error{
		Code:    CodeUnavailable,
		Message: "the folder " + b.opts.Dir + ", in which the controller's program runs, has been moved or deleted",
		Next:    "put it back, then continue the run",
		Err:     errors.Join(controller.ErrNeedsPerson, os.ErrNotExist),
	}
}

// Describe names the adapter "command".
func (b *Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "command", SecretEnv: slices.Clone(b.opts.SecretEnv)}
}

// Await returns [controller.ErrNotThere], since the adapter keeps nothing.
func (*Browser) Await(context.Context, controller.Turn) (controller.Reply, error) {
	return controller.Reply{}, controller.ErrNotThere
}

// Send runs the program and returns its reply.
func (b *Browser) Send(ctx context.Context, turn controller.Turn) (controller.Delivery, error) {
	input, err := transcript(ctx, turn)
	if err != nil {
		return controller.Delivery{}, err
	}
	text, err := b.run(ctx, input)
	if err != nil {
		return controller.Delivery{}, err
	}
	return controller.Delivery{Reply: &controller.Reply{Text: text}}, nil
}

// transcript is the prompt alone in a conversation's first turn.
func transcript(ctx context.Context, turn controller.Turn) (string, error) {
	if turn.History == nil {
		return turn.Prompt, nil
	}
	history, err := turn.History(ctx)
	if err != nil || len(history) == 0 {
		return turn.Prompt, err
	}
	var text strings.Builder
	for _, earlier := range history {
		fmt.Fprintf(&text, "=== Earlier prompt ===\n%s\n\n=== Your reply ===\n%s\n\n", earlier.Prompt, earlier.Reply)
	}
	return text.String() + "=== New prompt: answer only this one ===\n" + turn.Prompt, nil
}

func (b *Browser) run(ctx context.Context, input string) (string, error) {
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &replyBuffer{onOverflow: stop}, &tailBuffer{}
	cmd := exec.CommandContext(runCtx, b.path, b.opts.Argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = b.opts.Dir, strings.NewReader(input), stdout, stderr
	// A child of the program may hold its output open after it has ended.
	cmd.WaitDelay = time.Second
	endGroup, err := startInGroup(cmd)
	if err != nil {
		return "", cmp.Or(ctx.Err(), b.missingDir(), unavailable(err))
	}
	err = cmd.Wait()
	endGroup()

	switch text := stdout.text.String(); {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case stdout.overflowed:
		return "", &controller.Error{Code: CodeBadReply, Message: "the reply was longer than 4 MiB", Next: "make the program print only its reply", Err: controller.ErrReplyFailed}
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", &controller.Error{
			Code:    CodeFailed,
			Message: fmt.Sprintf("%s failed (%v)%s", b.opts.Argv[0], err, b.lastWords(cmp.Or(string(stderr.tail), text))),
			Next:    "fix the cause, then continue the run",
			Err:     errors.Join(controller.ErrNeedsPerson, err),
		}
	case strings.TrimSpace(text) == "":
		return "", &controller.Error{Code: CodeBadReply, Message: "the reply was empty" + b.lastWords(string(stderr.tail)), Next: "make the program print its reply on standard output", Err: controller.ErrReplyFailed}
	default:
		return text, nil
	}
}

// lastWords quotes the end of what the program printed, without its credentials.
func (b *Browser) lastWords(text string) string {
	for _, name := range b.opts.SecretEnv {
		if value := os.Getenv(name); value != "" {
			text = strings.ReplaceAll(text, value, "["+name+"]")
		}
	}
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	return fmt.Sprintf("; it said %q", text[max(len(text)-quotedBytes, 0):])
}
