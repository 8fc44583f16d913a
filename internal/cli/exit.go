package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/cli/view"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/routing"
)

// An exit is a status to end with, once all has been said.
type exit int

const (
	exitError exit = 1 + iota
	exitUsage
	exitBlocked
	exitPaused
	exitCancelled
)

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// Codes of the command's own errors.
const (
	codeFailed    cueline.Code = "COMMAND_LINE_FAILED"
	codeInput     cueline.Code = controller.CodeInputInvalid
	codeSetting   cueline.Code = "SETTING_INVALID"
	codeAmbiguous cueline.Code = "RUN_AMBIGUOUS"
	codeNoWorker  cueline.Code = "NO_WORKER"
	codeDeclined  cueline.Code = "NOT_CONFIRMED"
	codeRunKept   cueline.Code = "RUN_KEPT"
	codeNoCheck   cueline.Code = "NO_CHECK_FOUND"
	codeNoPrompt  cueline.Code = "NO_OPEN_TURN"
	codeForeign   cueline.Code = "SKILL_PATH_FOREIGN"
)

func failure(code cueline.Code, next, format string, args ...any) *cueline.Error {
	err := fmt.Errorf(format, args...)
	return &cueline.Error{Code: code, Message: err.Error(), Next: next, Err: errors.Unwrap(err)}
}

// A misuse is a mistake in the command line that cobra cannot see.
type misuse struct{ error }

func misusef(format string, args ...any) error { return misuse{fmt.Errorf(format, args...)} }

// coded gives any error a code.
func coded(err error) *cueline.Error {
	if known, ok := errors.AsType[*cueline.Error](err); ok {
		return known
	}
	if known, ok := errors.AsType[*routing.Error](err); ok {
		return &cueline.Error{Code: cueline.Code(known.Code), Message: known.Message}
	}
	return failure(codeFailed, "", "%w", err)
}

// exitStatus reports how a command ended.
func (a *app) exitStatus(cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	_, misused := errors.AsType[misuse](err)
	switch {
	case misused || err != nil && !a.accepted:
		a.err.Printf("cueline: %s\nUsage: %s\nRun \"%s --help\" for more.\n", display.Reveal(err.Error()), usage(cmd), cmd.CommandPath())
		return int(exitUsage)
	case err == nil && a.out.Failed == nil:
		return 0
	case err == nil:
		err = fmt.Errorf("cannot print the result: %w", a.out.Failed)
	}
	a.complain(err)
	return int(exitError)
}

func usage(cmd *cobra.Command) string {
	if cmd.HasAvailableSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

func (a *app) complain(err error) { a.err.Println("cueline: " + display.Plain(coded(err).Error())) }

func (a *app) warn(text string) { a.err.Print(view.Notices(a.err, nil, []string{text})) }
