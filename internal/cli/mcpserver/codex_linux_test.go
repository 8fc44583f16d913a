package mcpserver

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline"
	"github.com/cueline-go/cueline/adapters/fake"
	"github.com/cueline-go/cueline/internal/testing/mockmodel"
)

func TestRealCodex(t *testing.T) {
	if testing.Short() {
		t.Skip("starts the real Codex")
	}
	is := is.New(t)
	b := newBench(t, cueline.Options{})
	// The model's script is fixed beforehand, so it answers a prompt that exists.
	waiting := b.runAsUser("waiting", func(*cueline.Options) {})
	use := func(tool string, in args) mockmodel.Item {
		arguments, err := json.Marshal(in)
		is.NoErr(err)
		return mockmodel.CodexMCPCall("cueline", tool, string(arguments))
	}
	model := mockmodel.Codex(t,
		use("start_run", args{"request": "Begun by Codex.", "run_id": "begun", "relay": true}),
		use("get_prompt", args{"run_id": "begun"}),
		use("answer_prompt", args{"run_id": "waiting", "turn_id": waiting.Turn.ID, "text": replyTo(t, waiting.Turn.Prompt, fake.Complete("Led by Codex."))}),
		use("run_receipt", args{"run_id": "waiting"}),
		use("start_run", args{"request": "Escape.", "workdir": ".."}),
		mockmodel.CodexAnswer("Finished."),
	)

	server := serverCommand(t, b.opts.Home, b.root)
	arguments, err := json.Marshal(server.Args[1:])
	is.NoErr(err)
	register := fmt.Sprintf(`mcp_servers.cueline={command=%q,args=%s,required=true,default_tools_approval_mode="approve"}`, server.Path, arguments)
	codex := exec.CommandContext(t.Context(), model.Program, slices.Concat([]string{"exec", "--skip-git-repo-check", "--ephemeral", "-c", register}, model.Args)...)
	codex.Dir, codex.Env, codex.Stdin = b.root, model.Env, strings.NewReader("Use cueline.")
	if out, err := codex.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	requests := model.Requests()
	for i, result := range []string{"round_limit", "You are the controller of a cueline run", "call run_receipt", "Log head of run", string(codeOutsideRoot)} {
		if strings.Contains(requests[i], result) || !strings.Contains(requests[i+1], result) {
			t.Errorf("call %d did not bring the model %q", i+1, result)
		}
	}
	is.Equal(call[status](b.client, "run_status", args{"run_id": "waiting"}).FinalDeliveryText, "Led by Codex.")
	is.Equal(len(call[runList](b.client, "list_runs", nil).Runs), 2)
}
