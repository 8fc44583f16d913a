package envelope_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/envelope"
)

const prefix = `{"protocol":"cueline/0.1","run_id":"run_a","round":2,"request_id":"msg_b",`

func identity() envelope.Identity {
	return envelope.Identity{Protocol: envelope.Protocol, RunID: "run_a", Round: 2, RequestID: "msg_b"}
}

func tagged(body string) string { return "<CueLineControl>" + body + "</CueLineControl>" }

type replyCase struct{ Name, Want, Text string }

func replyCases(t testing.TB) []replyCase {
	is := is.New(t)
	data, err := os.ReadFile("testdata/replies.json")
	is.NoErr(err)
	var file struct{ Cases []replyCase }
	is.NoErr(json.Unmarshal(data, &file))
	is.True(len(file.Cases) > 90)
	return file.Cases
}

func TestEveryReplyGetsItsVerdict(t *testing.T) {
	for _, c := range replyCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			is := is.New(t)
			command, faults := envelope.Parse(c.Text, identity())
			if _, strict := envelope.ParseFormat1(c.Text, identity()); c.Want != "either" {
				is.Equal(len(strict) == 0, c.Want == "accept")
				is.Equal(len(faults) == 0, c.Want == "accept" || c.Name == "mode_missing") // the lane may have only one
			}
			is.Equal(command.Identity == identity(), len(faults) == 0) // a command or faults, never both
		})
	}
}

func TestWrappingIsTolerated(t *testing.T) {
	object := prefix + `"action":"complete","final_delivery_text":"a </CueLineControl> __b__"}`
	for name, reply := range map[string]string{
		"fence inside":       tagged("\n```json\n" + object + "\n```\n"),
		"bold tags":          "**<CueLineControl>**" + object + "**</CueLineControl>**",
		"zero-width space":   tagged("\u200b" + object + "\u2060"),
		"both tags in prose": tagged(object) + "\nI used <CueLineControl>...</CueLineControl>.",
		"no closing tag":     "```\n<CueLineControl>" + object + "\n```",
		"an earlier command": tagged(prefix+`"action":"wait"}`) + tagged(object),
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			command, faults := envelope.Parse(reply, identity())
			is.Equal(faults, nil)
			is.Equal(command.FinalDeliveryText, "a </CueLineControl> __b__")
		})
	}
}

func TestFaultsNameTheCause(t *testing.T) {
	sound := tagged(prefix + `"action":"wait"}`)
	for name, c := range map[string]struct{ reply, want string }{
		"broken after sound": {sound + tagged(`{"a":1,}`), `at the end of "{\"a\":1,}"`},
		"cut after sound":    {sound + `<CueLineControl>{"a":`, "cut off"},
		"unclosed last":      {sound + "<CueLineControl>" + prefix + `"action":"wait"}`, "no closing tag"},
		"huge number":        {tagged(prefix + `"action":"wait","wait_ms":1e9999999}`), "out of range"},
		"fraction":           {tagged(prefix + `"action":"wait","wait_ms":5.0}`), "whole numbers"},
		"another's key":      {tagged(prefix + `"action":"wait","reason":"x"}`), "unknown key 'reason'"},
		"too long":           {tagged(prefix + `"action":"complete","final_delivery_text":"` + strings.Repeat("é", 131_072) + `"}`), "the limit is 131072"},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			_, faults := envelope.Parse(c.reply, identity())
			is.Equal(len(faults), 1)
			is.True(strings.Contains(faults[0].Message, c.want))
		})
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	_, faults := envelope.Parse(tagged(`{"protocol":"cueline/0.1","run_id":"run_a","round":1,"request_id":"msg_b","action":"dispatch",
		"jobs":[{"job_key":"a","lane":"x","lane":"y","mode":"write","task":" ","z":1,"b":2},{"job_key":"a","mode":"work","task":"t"}]}`), identity())
	is.New(t).Equal(faults, []envelope.Fault{
		{Code: envelope.JSONInvalid, Message: `jobs/0: the key "lane" appears twice`},
		{Code: envelope.CommandInvalid, Message: `jobs/0/mode: value must be one of "advise", "work"`},
		{Code: envelope.CommandInvalid, Message: "jobs/0/task: must not be blank"},
		{Code: envelope.CommandInvalid, Message: "jobs/0: unknown key 'b', 'z'"},
		{Code: envelope.CommandInvalid, Message: "jobs/1: missing properties: 'lane'"},
		{Code: envelope.IDMismatch, Message: `the command must echo run_id "run_a", round 2 and request_id "msg_b"`},
		{Code: envelope.DuplicateJobKey, Message: `two jobs have the job_key "a"`},
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range replyCases(f) {
		f.Add(c.Text)
	}
	f.Fuzz(func(t *testing.T, reply string) {
		is := is.New(t)
		command, faults := envelope.Parse(reply, identity())
		if len(faults) > 0 {
			is.Equal(command, envelope.Command{})
			return
		}
		is.Equal(command.Identity, identity())
		again, faults := envelope.Parse(command.Envelope(), identity())
		is.Equal(faults, nil)
		is.Equal(again.Envelope(), command.Envelope())
	})
}

func ExampleParse() {
	want := envelope.Identity{Protocol: envelope.Protocol, RunID: "run_a", Round: 2, RequestID: "msg_b"}
	command, faults := envelope.Parse(`All done.
<CueLineControl>{"protocol":"cueline/0.1","run_id":"run_a","round":2,"request_id":"msg_b",
"action":"complete","final_delivery_text":"The test passes."}</CueLineControl>`, want)
	fmt.Println(command.Action, command.FinalDeliveryText, faults)
	// Output: complete The test passes. []
}
