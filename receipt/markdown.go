package receipt

import (
	"fmt"
	"strings"
	"time"

	"github.com/cueline-go/cueline/controller"
)

// Markdown returns the receipt for a person, as GitHub renders it.
//
// Text that cueline did not write appears only as code, where it can make no
// heading, link, image or mention, and never begins a line.
func (r *Receipt) Markdown() string {
	d := r.doc
	var p page
	p.block("## cueline receipt for %s", code(d.RunID))
	p.block("**%s**", d.Summary)
	p.section("Request", quote(d.Request))
	p.list(when(d.Workdir, "Workdir: %s"), when(d.Conversation, "Conversation: %s"))
	p.section("What the controller claims", d.Claimed.markdown())
	p.block("### What cueline saw")
	d.Observed.write(&p)
	p.section("Not verified", remarkList(d.NotVerified))
	p.section("Not confined", remarkList(d.NotConfined))
	p.section("Blockers", remarkList(d.Blockers))
	p.section("Next steps", remarkList(d.NextSteps))
	if len(d.LeftOut) > 0 {
		p.section("Left out to fit", bullets(each(d.LeftOut, func(o omission) string { return fmt.Sprintf("%s: %d", o.What, o.Count) })))
	}
	p.block("---")
	p.block(headLine, d.RunID, d.Head.Sequence, d.Head.Hash)
	return strings.Join(p, "\n\n") + "\n"
}

func (c claims) markdown() string {
	if c.BlockedReason == "" {
		return quote(c.FinalDeliveryText)
	}
	return join("\n\n", quote(c.FinalDeliveryText), "Its reason for giving up:", quote(c.BlockedReason))
}

func (o observations) write(p *page) {
	p.block("%s and %s in %s, from %s.", count(o.Rounds, "round"), count(o.JobCount, "job"), duration(o.ElapsedMS), o.StartedAt.Format("2006-01-02 15:04 MST"))
	if o.BaseTree != "" {
		p.block("#### Changes")
		p.block("%s changed, from tree %s to %s.", count(o.FilesChanged, "file"), code(short(o.BaseTree)), code(short(o.Tree)))
		p.list(each(o.Changes, func(c controller.Change) string {
			return fmt.Sprintf("%s %s (+%d -%d)", c.Kind, code(c.Path), c.Insertions, c.Deletions)
		})...)
	}
	if len(o.Gates) > 0 {
		p.block("#### Gates")
		p.list(each(o.Gates, gate.markdown)...)
		for _, g := range o.Gates {
			if g.Evidence != "" {
				p.block("Output of %s:\n\n%s", code(g.JobKey), quote(g.Evidence))
			}
		}
	}
	if len(o.Controllers)+len(o.Workers) > 0 {
		p.block("#### Who took part")
		p.list(append(each(o.Controllers, controllerMarkdown), each(o.Workers, worker.markdown)...)...)
	}
	if len(o.Jobs) > 0 {
		p.block("#### Jobs")
		p.list(each(o.Jobs, job.markdown)...)
		p.block("```mermaid\n%s```", graph(o.Jobs))
	}
}

func (g gate) markdown() string {
	what := map[controller.GateKind]string{
		controller.GateCheck: "check", controller.GateProtect: "protection of", controller.GateReview: "review by", controller.GateGit: "protection of",
	}[g.Kind]
	return fmt.Sprintf("**%s**: %s %s", g.Status, what, code(g.Name)) + when(g.Demands, " (%s)") + when(g.JobKey, ", in job %s")
}

func controllerMarkdown(u controller.Usage) string {
	replies := count(u.Replies, "reply")
	if u.Signalled {
		replies += " handed in"
	}
	return "Controller " + code(u.Adapter) + ": " + join(", ", replies,
		when(u.ModelRequested, "model requested %s"), when(u.ModelConfirmed, "model confirmed %s"), tokens(u.InputTokens, u.OutputTokens))
}

func (w worker) markdown() string {
	return "Lane " + w.who() + ": " + join(", ", count(w.Jobs, "job"), duration(w.ElapsedMS), when(w.Model, "model reported %s"), tokens(w.InputTokens, w.OutputTokens))
}

func (a actor) who() string {
	if a.Candidate == a.Lane {
		return code(a.Lane)
	}
	return code(a.Lane) + when(a.Candidate, " (%s)")
}

func (j job) markdown() string {
	var changed string
	if j.FilesChanged > 0 {
		changed = "changed " + codes(j.Files, j.FilesChanged-len(j.Files))
	}
	return fmt.Sprintf("%s **%s**: ", code(j.Key), j.Status) + join(", ", fmt.Sprintf("round %d", j.Round),
		fmt.Sprintf("%s on %s", j.Mode, j.who()), duration(j.ElapsedMS), string(j.Confinement), changed, when(j.Error, "error %s"))
}

func remarkList(all []remark) string {
	return bullets(each(all, func(r remark) string { return join(": ", r.Message, codes(r.Subjects, r.More)) + "." }))
}

func tokens(in, out int64) string {
	if in == 0 && out == 0 {
		return ""
	}
	return fmt.Sprintf("%d tokens in and %d out", in, out)
}

func duration(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d > time.Minute {
		return d.Round(time.Second).String()
	} else if d > time.Second {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.String()
}

func short(tree string) string { return tree[:min(len(tree), 12)] }
