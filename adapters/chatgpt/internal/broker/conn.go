package broker

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// Files in a broker's folder.
const (
	socketFile = "socket"
	keyFile    = "key"
)

// maxSocketPath is the longest socket address that Linux, macOS and Windows all take.
const maxSocketPath = 103

// A Conn carries messages that each end in a zero byte, as Chromium's pipes do.
// One goroutine may call Read while any number call Send.
type Conn struct {
	in *bufio.Reader

	sending sync.Mutex
	out     io.WriteCloser
}

func newConn(in io.Reader, out io.WriteCloser) *Conn {
	return &Conn{in: bufio.NewReaderSize(in, 64<<10), out: out}
}

// Read returns the next message. One that its sender did not finish is an error.
func (c *Conn) Read() ([]byte, error) {
	message, err := c.in.ReadBytes(0)
	if err != nil {
		return nil, err
	}
	return message[:len(message)-1], nil
}

// Send writes a message.
func (c *Conn) Send(message []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := (&net.Buffers{message, {0}}).WriteTo(c.out)
	return err
}

// Close closes the writing side, which for a socket is also the reading side.
func (c *Conn) Close() error { return c.out.Close() }

// Dial connects to the broker whose folder is dir, and waits until its browser
// answers. The connection speaks the debugging protocol as if it were the
// browser's only one.
func Dial(ctx context.Context, dir string) (*Conn, error) {
	var socket net.Conn
	err := withSocketAddress(dir, func(address string) (err error) {
		socket, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	conn := newConn(socket, socket)
	key, err := os.ReadFile(filepath.Join(dir, keyFile))
	if err == nil {
		err = conn.Send(key)
	}
	if err == nil {
		_, err = conn.Read() // the broker's greeting
	}
	if err != nil {
		socket.Close()
		return nil, err
	}
	return conn, nil
}

// HasSocket reports, without connecting, whether a broker may be listening in dir.
func HasSocket(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, socketFile))
	return err == nil
}

func listen(dir string) (listener *net.UnixListener, err error) {
	if err := os.Remove(filepath.Join(dir, socketFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	err = withSocketAddress(dir, func(address string) error {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot make a socket in %s: %w", dir, err)
	}
	listener.SetUnlinkOnClose(false) // The address may have been a temporary one.
	return listener, nil
}

// withSocketAddress calls use with an address of dir's socket. If its path is too
// long for one, the address goes through a short name for dir that lasts for the
// call. The socket itself is always in dir.
func withSocketAddress(dir string, use func(address string) error) error {
	if path := filepath.Join(dir, socketFile); len(path) <= maxSocketPath {
		return use(path)
	}
	if runtime.GOOS != "linux" {
		return throughLink(dir, use)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketFile))
}

func throughLink(dir string, use func(address string) error) error {
	temp, err := os.MkdirTemp("", "cueline")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	link := filepath.Join(temp, "d")
	if err := os.Symlink(dir, link); err != nil {
		return fmt.Errorf("its path is too long for a socket, so set CUELINE_HOME to a shorter one: %w", err)
	}
	return use(filepath.Join(link, socketFile))
}
