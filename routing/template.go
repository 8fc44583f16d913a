package routing

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/envelope"
	"github.com/cueline-go/cueline/runner"
)

const (
	taskPlaceholder = "{task}"
	filePrefix      = "{file:"
	endOfOptions    = "--"

	// maxArg is the most bytes that Linux takes in one argument.
	maxArg = 128<<10 - 1
)

// template returns the argv for a mode, with its placeholders still in it.
func (c Candidate) template(mode envelope.Mode) []string {
	at := len(c.Argv)
	for i := 1; i < len(c.Argv); i++ {
		if c.Argv[i] == endOfOptions {
			at = i
		}
	}
	return slices.Concat(c.Argv[:at], c.ModeArgs[mode], c.Argv[at:])
}

// checkTemplate finds the mistakes that leave a file valid and a candidate
// unusable.
func (c Candidate) checkTemplate(mode envelope.Mode) *Error {
	id := quote(c.ID)
	if len(c.Argv) == 0 {
		return errorf(codeRunnerUnavailable, "%s has no argv", id)
	}
	takesTask := slices.ContainsFunc(c.template(mode)[1:], hasTask)
	switch {
	case c.ACP && takesTask:
		return errorf(codeTaskDuplicate, `%s has both {task} and "acp": true (remove {task} from the routing file)`, id)
	case c.TaskInput == TaskOnStdin && takesTask:
		return errorf(codeTaskDuplicate, `%s has both {task} and "task_input": "stdin" (remove one from the routing file)`, id)
	case c.TaskInput != TaskOnStdin && !c.ACP && !takesTask:
		return errorf(codeTaskMissing, `%s would never get the task (add {task} to its arguments, or "task_input": "stdin", in the routing file)`, id)
	case c.TaskInput == TaskAsScript && !takesScript(c.template(mode)[1:]):
		return errorf(codeTaskDuplicate, `%s has "task_input": "script", so {task} must be one whole argument, given once (fix that in the routing file)`, id)
	case placeholders(runner.Job{}, mode, "").Replace(c.Argv[0]) != c.Argv[0]:
		return errorf(codeRunnerUnavailable, "%s has a placeholder for its program (give a fixed one in the routing file)", id)
	}
	return nil
}

func takesScript(args []string) bool {
	return slices.Equal(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !hasTask(arg) }), []string{taskPlaceholder})
}

func hasTask(arg string) bool { return strings.Contains(arg, taskPlaceholder) }

func placeholders(job runner.Job, mode envelope.Mode, task string) *strings.Replacer {
	sandbox := "read-only"
	if mode == envelope.Work {
		sandbox = "workspace-write"
	}
	return strings.NewReplacer(taskPlaceholder, task, "{job_id}", job.ID, "{lane}", job.Lane,
		"{mode}", string(mode), "{workdir}", job.Dir, "{sandbox}", sandbox)
}

// expand works in one pass, so a placeholder inside the task stays text.
func expand(template []string, job runner.Job, mode envelope.Mode, task string) []string {
	values := placeholders(job, mode, task)
	argv := slices.Clone(template)
	for i := 1; i < len(argv); i++ {
		argv[i] = values.Replace(argv[i])
	}
	return argv
}

// unsafeTask says what is wrong with task as part of argv, if anything. Only a
// "--" right before it counts: an earlier one may belong to a wrapper like npx.
func unsafeTask(template, argv []string, task string) string {
	for i := 1; i < len(template); i++ {
		before, _, ok := strings.Cut(template[i], taskPlaceholder)
		switch {
		case !ok:
		case strings.Contains(task, "\x00"):
			return "holds a NUL character; remove it"
		case len(argv[i]) > maxArg:
			return fmt.Sprintf("is %d bytes too long; shorten it or split the job", len(argv[i])-maxArg)
		case template[i-1] != endOfOptions && strings.Trim(before, "-") == "" && strings.HasPrefix(argv[i], "-"):
			return "would be read as an option; begin it with a word, not a dash"
		}
	}
	return ""
}

// fileName returns NAME for an argument that is just {file:NAME}.
func fileName(arg string) (string, bool) {
	rest, opened := strings.CutPrefix(arg, filePrefix)
	name, closed := strings.CutSuffix(rest, "}")
	return name, opened && closed && isPlainName(name, "._-")
}

// files reads the template, not the argv, so that a task cannot name a file.
func (c Candidate) files(template []string) []runner.File {
	var files []runner.File
	for i, arg := range template {
		if name, ok := fileName(arg); ok {
			files = append(files, runner.File{Arg: i, Name: name, Content: c.Files[name]})
		}
	}
	return files
}
