package runner

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/cueline-go/cueline/internal/sandbox"
)

// findProgram returns the absolute path of a job's program. If that is an
// interpreter that stands in for it, script is the file to give it.
func findProgram(job Job) (program, script string, err error) {
	searchPath := sandbox.Environ(job.Toolchain).Get("PATH")
	if program, err = lookPath(job.Argv[0], searchPath); err != nil || runtime.GOOS != "windows" {
		return program, "", err
	}
	return avoidCmd(program, job.Argv[1:], searchPath)
}

// lookPath is [exec.LookPath] on searchPath or, if that is empty, on PATH.
func lookPath(name, searchPath string) (string, error) {
	if searchPath == "" || filepath.Base(name) != name {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(dir) {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w, as it was when the run started", &exec.Error{Name: name, Err: exec.ErrNotFound})
}

// npmLauncher matches the last line of the batch file that npm installs for a
// command, which passes all arguments to one file.
var npmLauncher = regexp.MustCompile(`"%dp0%\\([^"%]+\.(?:[cm]?js|exe))"\s+%\*\s*$`)

// avoidCmd keeps a job's arguments from cmd.exe, which Windows starts for a
// batch file and which reads them as commands. It starts what npm's launcher
// would have started. Any other batch file gets only harmless arguments.
func avoidCmd(path string, args []string, searchPath string) (program, script string, err error) {
	if ext := strings.ToLower(filepath.Ext(path)); ext != ".cmd" && ext != ".bat" {
		return path, "", nil
	}
	text, _ := os.ReadFile(path) // then it is no launcher that we know
	if match := npmLauncher.FindSubmatch(text); match != nil {
		target := filepath.Join(filepath.Dir(path), filepath.FromSlash(strings.ReplaceAll(string(match[1]), `\`, "/")))
		if filepath.Ext(target) == ".exe" {
			return target, "", nil
		}
		program, err = lookPath("node", searchPath)
		return program, target, err
	}
	for _, arg := range args {
		if i := strings.IndexAny(arg, "\"%!^&|<>\r\n"); i >= 0 {
			return "", "", fmt.Errorf("%s is a batch file, and cmd.exe would read the %q in an argument as a command; register the program that it starts instead", path, arg[i])
		}
	}
	return path, "", nil
}
