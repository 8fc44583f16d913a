package postgres_test

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/matryer/is"
)

// A network lies between a store and its server, and fails as real ones do.
type network struct {
	url string
	// While down, a new connection is closed at once. While silent, all that is sent
	// is lost.
	down, silent atomic.Bool
	// The answer to the next message that holds loseAnswerTo is lost with its
	// connection. lost is then called.
	loseAnswerTo atomic.Pointer[string]
	lost         func()
	// With answersUntilCut at 3, the third answer from now is lost with its connection.
	answersUntilCut atomic.Int32

	mu               sync.Mutex
	clients, servers []net.Conn
}

func newNetwork(t *testing.T, socket string) *network {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	is.New(t).NoErr(err)
	n := &network{url: "postgres://test@" + listener.Addr().String() + "/postgres?sslmode=disable"}
	t.Cleanup(func() {
		listener.Close()
		n.cut(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("unix", socket); err == nil {
				n.join(client, server)
			} else {
				client.Close()
			}
		}
	}()
	return n
}

func (n *network) join(client, server net.Conn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.clients, n.servers = append(n.clients, client), append(n.servers, server)
	if n.down.Load() {
		client.Close()
		return
	}
	var losing atomic.Bool
	go n.carry(client, server, func(message []byte) bool {
		if mark := n.loseAnswerTo.Load(); mark != nil && bytes.Contains(message, []byte(*mark)) {
			losing.Store(n.loseAnswerTo.CompareAndSwap(mark, nil))
		}
		return true
	})
	go func() {
		defer client.Close()
		n.carry(server, client, func([]byte) bool { return !losing.Load() && n.answersUntilCut.Add(-1) != 0 })
		if losing.Load() {
			n.lost()
		}
	}()
}

// carry copies until either side fails, or pass refuses a message.
func (n *network) carry(from, to net.Conn, pass func([]byte) bool) {
	for buffer := make([]byte, 64<<10); ; {
		size, err := from.Read(buffer)
		if err != nil || !pass(buffer[:size]) {
			return
		}
		if !n.silent.Load() {
			_, _ = to.Write(buffer[:size])
		}
	}
}

// cut ends the connections. Unless it is told, the server believes in them still.
func (n *network) cut(tellServer bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for i, client := range n.clients {
		client.Close()
		if tellServer {
			n.servers[i].Close()
		}
	}
}
