// Package chatgpt makes a conversation on the ChatGPT site a run's controller.
//
// It drives the person's Chrome, Chromium, Edge or Brave, in a profile of its own
// where they sign in once. It reads the page and works its controls: it reads no
// cookie or token, calls no private API, and does not hide that the browser is
// automated.
//
// The browser has no debugging port. A copy of the running program, named
// cueline-browser, holds the connection to it and shares that with the user's
// other cueline processes. The copy never reaches main, but some of the
// program's package initializers may run in it, so they should be quick and harmless.
//
// It is tested against [github.com/cueline-go/cueline/adapters/chatgpt/chatgpttest],
// a stand-in built from public descriptions and captures, and not against the live site.
// Automating the site may conflict with OpenAI's terms and put an account at risk.
package chatgpt

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
	"github.com/cueline-go/cueline/controller"
	"github.com/cueline-go/cueline/internal/home"
)

// Options configures a [Browser]. The zero value opens a new chat on
// chatgpt.com in a visible window.
type Options struct {
	// URL is where a run's conversation begins: the site, for a new chat; a
	// project; or an existing conversation. If it is set, every recorded address
	// opens on its origin. A browser started for a site on loopback is kept off
	// all other networks, and goes without a window or a sandbox where the
	// system has none.
	URL string
	// Model is a label of the site's model picker, such as "Pro" or "High". It is
	// checked before each send. If it is empty the picker is left alone.
	Model string

	// Executable is the browser to start. The default is the Chrome, Chromium,
	// Edge or Brave that is on PATH or in a usual place. None is ever downloaded.
	Executable string
	// ProfileDir holds the browser's profile. The default is "browser" under
	// CUELINE_HOME, or else under ~/.cueline. Those with the same profile
	// share one Chrome, across processes, and the last to close quits it.
	// Whoever can read the folder can drive that browser, so keep workers out of it.
	ProfileDir string
	// AttachURL is the debugging address of a browser that is already running,
	// such as http://127.0.0.1:9222. That browser is used, and left running.
	// It is not protected: any program that can reach the address can drive it.
	AttachURL string
	// Headless starts the browser without a window.
	Headless bool
	// Args are added to the browser's command line.
	Args []string

	// SelectorsFile names a JSON file that fixes the bundled selectors.
	SelectorsFile string

	// Pace is the least time between two sends of this adapter. The default is
	// five seconds, and none on loopback. A negative value means none.
	Pace time.Duration
	// LoadTimeout is how long a part of the page may take to appear. The default is 30 s.
	LoadTimeout time.Duration
	// SendTimeout is how long a sent prompt may take to show. The default is 20 s.
	SendTimeout time.Duration
	// IdleTimeout is how long the page may show neither activity nor a finished
	// reply. The default is five minutes. Thinking has no limit.
	IdleTimeout time.Duration
	// Settle is how long a finished reply must stay unchanged. The default is 1.2 s.
	Settle time.Duration

	// Logger is told of reloads, lost tabs and an unprotected browser, never of a message's text. The
	// default discards.
	Logger *slog.Logger
}

// A Browser is a [controller.BrowserAdapter] and a [controller.Uploader] for the
// ChatGPT site. It is safe for concurrent use, and gives each run a tab of its own.
type Browser struct {
	options   Options
	start     place
	selectors *page.Selectors
	// open ends when the adapter is closed, and calls counts those under way.
	open   context.Context
	finish context.CancelFunc
	calls  sync.WaitGroup

	connecting chan struct{} // a lock on chrome whose wait can be cancelled
	chrome     *chrome.Browser

	mu        sync.Mutex
	idle      []*tab     // the tabs that no call is using, oldest first
	recent    []runPlace // where runs away from the start had their last conversation, oldest first
	startFull bool       // whether the conversation at start is full
	nextSend  time.Time
}

// New checks the options and reads the selectors file. It starts nothing: the
// browser starts on first use. The caller must close the adapter.
func New(options Options) (*Browser, error) {
	start, err := parsePlace(cmp.Or(options.URL, "https://chatgpt.com/"))
	if err != nil {
		return nil, badOption("the ChatGPT URL "+err.Error(), "give the address of the site, a project or a saved conversation")
	}
	if options.AttachURL != "" {
		u, err := url.Parse(options.AttachURL)
		if err != nil || u.Host == "" || !slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
			return nil, badOption("the address to attach to is not an http or ws URL", "give one such as http://127.0.0.1:9222")
		}
	}
	if min(options.LoadTimeout, options.SendTimeout, options.IdleTimeout, options.Settle) < 0 {
		return nil, badOption("a time window is negative", "give a positive one, or zero for the default")
	}
	selectors, err := page.Load(options.SelectorsFile)
	if err != nil {
		return nil, badSelectors(err.Error())
	}
	if options.ProfileDir, err = profileDir(options.ProfileDir); err != nil {
		return nil, badOption("there is no folder for the browser's profile: "+err.Error(), "set CUELINE_HOME")
	}
	options.Args = slices.Clone(options.Args)
	options.LoadTimeout = cmp.Or(options.LoadTimeout, 30*time.Second)
	options.SendTimeout = cmp.Or(options.SendTimeout, 20*time.Second)
	options.IdleTimeout = cmp.Or(options.IdleTimeout, 5*time.Minute)
	options.Settle = cmp.Or(options.Settle, 1200*time.Millisecond)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	b := &Browser{
		options:    options,
		start:      start,
		selectors:  selectors,
		connecting: make(chan struct{}, 1),
	}
	b.open, b.finish = context.WithCancel(context.Background())
	return b, nil
}

func profileDir(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	dir, err := home.Dir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(dir, "browser"))
}

// Describe names the adapter "chatgpt", and asks for prompts that suit a chat model.
func (*Browser) Describe() controller.AdapterInfo {
	return controller.AdapterInfo{Name: "chatgpt", PromptBudget: controller.ChatPromptBudget, PlainEvidence: true}
}

// Close ends the calls under way and closes the adapter's tabs. It quits the
// profile's browser unless another adapter is using it. A visible tab that
// needs a person stays open, with its browser, for the run to find again.
func (b *Browser) Close() error {
	b.mu.Lock()
	b.finish()
	b.mu.Unlock()
	b.calls.Wait()
	return b.disconnect(true)
}
