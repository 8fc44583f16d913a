package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/internal/cli/settings"
	"github.com/cueline-go/cueline/internal/cli/terminal"
	"github.com/cueline-go/cueline/internal/display"
	"github.com/cueline-go/cueline/runner"
)

// A finding is a line of the doctor command.
type finding struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Detail string `json:"detail,omitempty"`
}

// A checkup is what doctor prints.
type checkup struct {
	Version string `json:"version"`
	// Status is "degraded" if no run could do anything, whatever its controller,
	// or if the page was opened and is not ready. Otherwise it is "ok".
	Status   string             `json:"status"`
	Findings []finding          `json:"findings"`
	Page     *chatgpt.Diagnosis `json:"page,omitempty"`
}

func (c *checkup) add(name, value, detail string) {
	c.Findings = append(c.Findings, finding{name, value, detail})
}

// need adds that something is there, or why it is not.
func (c *checkup) need(name string, err error) {
	if err != nil {
		c.add(name, "missing", err.Error())
	} else {
		c.add(name, "ok", "")
	}
}

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that the workers, the sandbox, the browser and the sign-in are ready",
		Long: `Check that the workers, the sandbox, the browser and the sign-in are ready, and say
what to install if one is not.

It exits with 1 if the routing file is invalid or no lane can take a job, and with
--browser if the page is not ready. What --browser prints holds no message text.`,
	}
	open := cmd.Flags().Bool("browser", false, "open the page, send nothing, and report which of its parts are found")
	keep := func(s settings.Setting) bool { return routingSetting(s) || s.Controllers != nil && s.Serves("chatgpt") }
	return a.withJSON(a.withChoices(cmd, keep, func(ctx context.Context, chosen settings.Choices) error {
		c := checkup{Version: version, Status: "ok"}
		a.examineWorkers(ctx, &c, chosen)
		a.examineBrowser(ctx, &c, pageOptions(chosen), *open)
		examineController(&c, chosen, *open)
		if !a.json {
			a.printCheckup(c)
		} else if err := a.out.PrintJSON(c); err != nil {
			return err
		}
		if c.Status != "ok" {
			return exitError
		}
		return nil
	}))
}

func (a *app) examineWorkers(ctx context.Context, c *checkup, chosen settings.Choices) {
	// The sandbox's test is the slowest part, so it starts first.
	sandbox := make(chan error, 1)
	go func() { sandbox <- a.process.CanSandbox(ctx) }()

	c.add("go", strings.TrimPrefix(runtime.Version(), "go"), "ok")
	var lanes []lane
	var available int
	config, err := a.loadRouting(chosen)
	if path := cmp.Or(chosen.Value("config"), bundled); err != nil {
		c.add("config", path, "invalid")
		a.complain(err)
	} else {
		c.add("config", path, "valid")
		lanes, available = a.surveyLanes(ctx, config)
	}
	c.add("home", a.options.Home, "")
	c.add("available_lanes", fmt.Sprint(available), "")
	if available == 0 {
		c.Status = "degraded"
	}
	if err == nil {
		c.need("worker", needWorker(lanes, available))
	}
	for _, l := range lanes {
		if l.Error != nil && available > 0 {
			c.add("lane_"+l.Name, l.Status, l.Error.Message+" (optional)")
		}
	}
	if _, err = exec.LookPath("git"); err != nil {
		err = fmt.Errorf("%w; without it cueline cannot tell what changed, and so cannot run checks", err)
	}
	c.need("git", err)
	if err = runner.CanConfine(); err != nil {
		err = fmt.Errorf("%w; without it, checks and agents other than Codex can write anywhere and read cueline's home", err)
	}
	c.need("confinement", err)
	c.need("sandbox", <-sandbox)
}

func (a *app) examineBrowser(ctx context.Context, c *checkup, options chatgpt.Options, open bool) {
	page, err := chatgpt.New(options)
	if err == nil {
		defer page.Close()
		err = page.Check()
	}
	if err != nil && coded(err).Code == chatgpt.CodeDisplayMissing {
		c.need("browser", nil)
		c.need("display", err)
	} else if c.need("browser", err); err == nil {
		c.need("display", nil)
	}
	if options.AttachURL != "" {
		c.add("attach", "warning", attachWarning)
	}

	if !open {
		if _, err := os.Stat(filepath.Join(a.options.Home, "browser")); err != nil && options.AttachURL == "" {
			c.add("sign_in", "missing", "run `cueline login`")
		} else {
			c.add("sign_in", "unknown", "run `cueline doctor --browser` to find out")
		}
		return
	}
	if err == nil {
		c.Page, err = page.Diagnose(ctx)
	}
	if err == nil && c.Page.Problem != nil {
		err = c.Page.Problem
	}
	if err != nil {
		c.Status = "degraded"
		c.add("page", "not ready", err.Error())
	} else {
		c.add("sign_in", "ok", "")
		c.add("page", "ready", "")
	}
}

// examineController names the chosen controller, and what only that one needs.
func examineController(c *checkup, chosen settings.Choices, openedPage bool) {
	name := chosen.Value("controller")
	for i, f := range c.Findings {
		if name != "chatgpt" && !openedPage && f.Detail != "" && slices.Contains([]string{"browser", "display", "sign_in"}, f.Name) {
			c.Findings[i].Detail += " (optional, since your controller is " + name + ")"
		}
	}
	c.add("controller", name, "")
	if _, err := planFor(runSpec{}); err == nil || name == "plan" {
		c.need("plan_sign_in", err)
	}
	if name == "relay" {
		c.need("clipboard", terminal.FindClipboard())
	}
}

func (a *app) printCheckup(c checkup) {
	a.out.Println("CueLine " + c.Version)
	a.out.Fields("status", c.Status)
	for _, f := range c.Findings {
		if f.Detail == "" {
			a.out.Fields(f.Name, f.Value)
		} else {
			a.out.Fields(f.Name, f.Value, f.Detail)
		}
	}
	if c.Page == nil {
		return
	}
	a.out.Fields("browser_version", c.Page.Browser)
	a.out.Fields("layout", cmp.Or(c.Page.Layout, "unknown"))
	a.out.Fields("language", c.Page.Language)
	for _, part := range c.Page.Parts {
		a.out.Fields("part", part.Layout, part.Name, fmt.Sprint(part.Matches), part.Selector)
	}
	a.out.Println("outline\n" + terminal.Indented("  ", display.Plain(strings.Join(c.Page.Outline, "\n"))))
}
