package receipt

import (
	"fmt"
	"slices"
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
	if len(d.EarlierRuns) > 0 {
		p.section("Earlier runs, which this receipt also covers", strings.Join(each(d.EarlierRuns, earlierRun.markdown), "\n\n"))
	}
	p.section("Request", quote(d.Request))
	if d.FollowsUp != nil && len(d.EarlierRuns) == 0 {
		p.block("This run follows up %s, whose work this receipt does not cover.", code(d.FollowsUp.RunID))
	}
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

func (r earlierRun) markdown() string {
	return join("\n\n", fmt.Sprintf("#### Run %s, %s", code(r.RunID), r.Status), quote(r.Request), "The controller claimed:", r.Claimed.markdown())
}

func (c claims) markdown() string {
	text := quote(c.FinalDeliveryText)
	if c.WrittenEarly {
		text += "\n\nThis text was written before the evidence: the controller had not seen how its last jobs and the checks ended."
	}
	if c.BlockedReason == "" {
		return text
	}
	return join("\n\n", text, "Its reason for giving up:", quote(c.BlockedReason))
}

func (o observations) write(p *page) {
	p.block("%s and %s in %s, from %s.", count(o.Rounds, "round"), count(o.JobCount, "job"), duration(o.ElapsedMS), o.StartedAt.Format("2006-01-02 15:04 MST"))
	if len(o.Uploads) > 0 {
		p.block("Attached for the controller:")
		p.list(each(o.Uploads, func(u controller.Upload) string {
			return fmt.Sprintf("%s, SHA-256 %s", code(u.Name), code(short(u.SHA256)))
		})...)
	}
	if o.BaseTree != "" {
		o.writeChanges(p)
	}
	if len(o.GitActivity) > 0 {
		p.block("#### Git")
		p.list(each(o.GitActivity, func(a gitActivity) string { return code(a.What) + ", during job " + code(a.JobKey) })...)
	}
	if len(o.Gates) > 0 {
		p.block("#### Gates")
		p.list(each(o.Gates, gate.markdown)...)
		if o.ChecksSandboxed {
			p.block("The checks ran in the sandbox.")
		}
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

func (o observations) writeChanges(p *page) {
	p.block("#### Changes")
	switch {
	case o.ChangesUnknown == "" && len(o.OtherChangesMayBeBy) > 0:
		p.block("Work jobs and checks changed %s, between trees %s and %s.", count(o.FilesChanged, "file"), code(short(o.BaseTree)), code(short(o.Tree)))
	case o.ChangesUnknown == "":
		p.block("%s changed, from tree %s to %s.", count(o.FilesChanged, "file"), code(short(o.BaseTree)), code(short(o.Tree)))
	case o.FilesChanged == 0:
		p.block("What changed is unknown: %s.", code(o.ChangesUnknown))
	default:
		p.block("At least %s changed, and the rest is unknown: %s.", count(o.FilesChanged, "file"), code(o.ChangesUnknown))
	}
	p.list(each(slices.DeleteFunc(slices.Clone(o.Changes), onlyByChecks), changeMarkdown)...)
	if ofChecks := only(o.Changes, onlyByChecks); len(ofChecks) > 0 {
		p.block("Changed while a check ran:")
		p.list(each(ofChecks, changeMarkdown)...)
	}
	if others := count(o.OtherFilesChanged, "file"); len(o.OtherChangesMayBeBy) > 0 {
		p.block("It is unknown who changed %s besides. It was somebody else, or an advise job that was not confined, such as %s:", others, codes(o.OtherChangesMayBeBy, 0))
	} else if o.OtherFilesChanged > 0 {
		p.block("Somebody else changed %s between the run's jobs. Those are not the run's work:", others)
	}
	p.list(each(o.OtherChanges, changeMarkdown)...)
}

func changeMarkdown(c controller.Change) string {
	return join(", ", fmt.Sprintf("%s %s (+%d -%d)", c.Kind, code(c.Path), c.Insertions, c.Deletions),
		when(c.Job, "by job %s"), when(c.Check, "by the check %s"), provided(c.Output, "untracked"))
}

func (g gate) markdown() string {
	what := map[controller.GateKind]string{
		controller.GateCheck: "check", controller.GateProtect: "protection of", controller.GateReview: "review by", controller.GateGit: "protection of",
	}[g.Kind]
	if guardsNothing(g.Unmatched, g.Status) {
		return fmt.Sprintf("**matches nothing**: %s %s, which guarded no existing file", what, code(g.Name))
	}
	passed := g.Status == controller.GatePassed
	return fmt.Sprintf("**%s**: %s %s", g.Status, what, code(g.Name)) + when(g.Demands, " (%s)") + when(g.JobKey, ", in job %s") +
		provided(passed && g.Before == controller.GateFailed, "; failed before, passes now") +
		provided(passed && g.Before == controller.GatePassed, "; passed already before any change")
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
	return fmt.Sprintf("%s **%s**: ", code(j.Key), j.Status) + join(", ", fmt.Sprintf("%sround %d", provided(j.Round == 0, "before "), max(j.Round, 1)),
		fmt.Sprintf("%s on %s", j.Mode, j.who()), duration(j.ElapsedMS), string(j.Confinement), provided(j.Network, "with network"), j.role(),
		changed, provided(j.ChangesUnknown, "changes unknown"), provided(j.Merged, "merged"), when(j.NotMerged, "not merged: %s"), when(j.Error, "error %s"))
}

// role says how a job relates to others.
func (j job) role() string {
	switch {
	case j.Kind == controller.MergeJob:
		return when(j.For, "merges %s")
	case j.Kind == controller.CheckJob:
		return when(j.For, "tests the rival %s")
	case j.OneOf != "":
		return when(j.OneOf, "rival for %s")
	}
	return join(", ", provided(j.Isolated, "isolated"), when(j.For, "continues %s"))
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
