package terminal

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/atotto/clipboard"
)

// clipboardTimeout bounds the wait for a display or a program that does not answer.
const clipboardTimeout = 10 * time.Second

// FindClipboard looks for the program that reaches the clipboard, and does not run it.
func FindClipboard() error {
	if clipboard.Unsupported {
		return errors.New("install wl-clipboard, xclip or xsel; without one, prompts are printed for you to copy")
	}
	return nil
}

// Copy puts text on the system's clipboard. It fails where there is none, as over ssh.
func Copy(ctx context.Context, text string) error {
	_, err := useClipboard(ctx, func() (string, error) { return "", clipboard.WriteAll(text) })
	return err
}

// Copied returns the text on the system's clipboard.
func Copied(ctx context.Context) (string, error) {
	text, err := useClipboard(ctx, clipboard.ReadAll)
	if err != nil {
		return "", err
	}
	return ReadText(strings.NewReader(text))
}

// useClipboard stops waiting for a call, which takes no context.
func useClipboard(ctx context.Context, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, clipboardTimeout)
	defer cancel()
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
