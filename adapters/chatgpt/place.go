package chatgpt

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cueline-go/cueline/controller"
)

// A place is an address on the site: a conversation, or where a new one begins.
type place struct{ url url.URL }

func parsePlace(address string) (place, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return place{}, errors.New("is not a whole URL")
	}
	u.Host, u.Fragment = strings.ToLower(u.Host), ""
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	if u.Host == "chat.openai.com" { // The site's old name redirects.
		u.Host = "chatgpt.com"
	}
	p := place{*u}
	switch {
	case u.User != nil:
		return place{}, errors.New("holds a user name or password")
	case u.Scheme != "https" && (u.Scheme != "http" || !p.loopback()):
		return place{}, errors.New("is neither https nor http on loopback")
	case u.Query().Get("temporary-chat") == "true":
		return place{}, errors.New("is of a temporary chat, which cannot be reopened")
	case strings.HasPrefix(u.Path, "/share/"):
		return place{}, errors.New("is of a shared copy, which cannot be written in")
	case strings.Contains(u.Path, "/c/") && p.conversation() == "":
		return place{}, errors.New("is a provisional one, which cannot be reopened")
	}
	return p, nil
}

func (p place) String() string { return p.url.String() }

func (p place) loopback() bool {
	ip, _ := netip.ParseAddr(p.url.Hostname())
	return ip.IsLoopback() || p.url.Hostname() == "localhost"
}

// conversation returns the id of the saved conversation here, if there is one.
func (p place) conversation() string {
	_, id, _ := strings.Cut(strings.TrimSuffix(p.url.Path, "/"), "/c/")
	if strings.ContainsAny(id, ":/") { // A provisional id has a colon.
		return ""
	}
	return id
}

// address returns what is recorded: a conversation's URL without its query, or
// nothing if this is no conversation.
func (p place) address() string {
	if p.conversation() == "" {
		return ""
	}
	return (&url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Path: p.url.Path}).String()
}

// newChat returns where a conversation beside this one begins.
func (p place) newChat() place {
	parent, _, _ := strings.Cut(p.url.Path, "/c/")
	if strings.Contains(parent, "/g/g-p-") {
		parent += "/project"
	} else if !strings.Contains(parent, "/g/") {
		parent += "/"
	}
	return place{url.URL{Scheme: p.url.Scheme, Host: p.url.Host, Path: parent}}
}

// sameSite parses the address of a page, and reports whether it has p's origin.
func (p place) sameSite(address string) (place, bool) {
	u, err := url.Parse(address)
	if err != nil {
		return place{}, false
	}
	return place{*u}, u.Scheme == p.url.Scheme && u.Host == p.url.Host
}

// shownAt reports whether a page at the address is this conversation or, for a
// new chat, is in no conversation and in no other project.
func (p place) shownAt(address string) bool {
	shown, ok := p.sameSite(address)
	if p.conversation() != "" {
		return ok && shown.conversation() == p.conversation()
	}
	return ok && !strings.Contains(shown.url.Path, "/c/") &&
		strings.Contains(shown.url.Path, "/g/") == strings.Contains(p.url.Path, "/g/")
}

// maxRecentRuns bounds what is remembered of runs, whose end an adapter is never told of.
const maxRecentRuns = 1024

type runPlace struct {
	run string
	place
}

// placeOf returns where a turn belongs.
func (b *Browser) placeOf(turn controller.Turn) (place, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	sameRun := func(r runPlace) bool { return r.run == turn.RunID }
	if turn.Address == "" {
		if i := slices.IndexFunc(b.recent, sameRun); i >= 0 {
			return b.recent[i].newChat(), nil
		}
		if b.startFull {
			return b.start.newChat(), nil
		}
		return b.start, nil
	}
	p, err := parsePlace(turn.Address)
	if err == nil && p.conversation() == "" {
		err = errors.New("is not of a conversation")
	}
	if err != nil {
		return place{}, badOption(fmt.Sprintf("the recorded address %q %v", turn.Address, err), "continue the run in a new conversation")
	}
	if b.options.URL != "" {
		p.url.Scheme, p.url.Host = b.start.url.Scheme, b.start.url.Host
	} else if _, same := b.start.sameSite(turn.Address); !same || strings.Contains(p.url.Path, "/g/") {
		// The run's next conversation stays on this site, and in this project.
		b.recent = append(slices.DeleteFunc(b.recent, sameRun), runPlace{turn.RunID, p})
		b.recent = b.recent[max(0, len(b.recent)-maxRecentRuns):]
	}
	return p, nil
}

// noteFull keeps new conversations out of a configured one that is full.
func (b *Browser) noteFull(p place) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if id := p.conversation(); id != "" && id == b.start.conversation() {
		b.startFull = true
	}
}
