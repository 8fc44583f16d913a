package chatgpt_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/chatgpt"
	"github.com/cueline-go/cueline/controller"
)

const liveSwitch = "CUELINE_LIVE_CHATGPT"

// TestLive spends one turn of the account that `cueline login` signed in.
func TestLive(t *testing.T) {
	if os.Getenv(liveSwitch) == "" {
		t.Skipf("set %s=1 to send one prompt to chatgpt.com from your own account", liveSwitch)
	}
	is := is.New(t)
	adapter, err := chatgpt.New(chatgpt.Options{})
	is.NoErr(err)
	defer adapter.Close()

	const line = `{"task": "rm *.o a*.c __init__.py C:\\new"}`
	id := fmt.Sprintf("turn_%016x", rand.Uint64())
	turn := controller.Turn{ID: id, RunID: id, Prompt: id + "\nReply with only this line, unchanged, inside one code fence:\n\n" + line}
	delivery, err := adapter.Send(t.Context(), turn)
	is.NoErr(err)
	turn.Address = delivery.Address
	reply, err := adapter.Await(t.Context(), turn)
	is.NoErr(err)
	t.Logf("%s replied at %s:\n%s", reply.ModelConfirmed, turn.Address, reply.Text)
	is.True(strings.Contains(reply.Text, line))
}
