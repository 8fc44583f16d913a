package temporal

import (
	"errors"
	"fmt"
	"strings"
)

// A session is an agent's conversation on a worker. It is kept in files of that
// machine, under the folder in which it began, so it can be resumed nowhere else.
type session struct {
	// worker stands for the host and home, and folder for the job's copy.
	worker, folder string
	// id is the agent's own name for the conversation.
	id string
}

const sessionPrefix = "temporal-session "

func (s session) String() string {
	return sessionPrefix + strings.Join([]string{s.worker, s.folder, s.id}, " ")
}

// parseSession says false for a conversation that did not take place on a worker.
func parseSession(text string) (_ session, ok bool) {
	rest, ok := strings.CutPrefix(text, sessionPrefix)
	parts := strings.SplitN(rest, " ", 3)
	if !ok || len(parts) != 3 || !isPlainID(parts[1]) {
		return session{}, false
	}
	return session{parts[0], parts[1], parts[2]}, true
}

const startAfresh = "; dispatch the job without resume, and put what the agent must know in its task"

func (s session) elsewhere() error {
	return fmt.Errorf("the conversation to resume is kept on another worker, %.100s%s", s.worker, startAfresh)
}

// session returns the conversation that a request resumes, or the one that it may begin.
func (a authority) session(req request) (session, error) {
	if req.Session == "" {
		return session{worker: a.name, folder: digest(req.ID)}, nil
	}
	s, ok := parseSession(req.Session)
	switch {
	case !ok:
		return s, errors.New("the conversation to resume is kept on the driver's machine" + startAfresh)
	case s.worker != a.name:
		return s, s.elsewhere()
	}
	return s, nil
}

// nameSession adds to an agent's own id for a conversation where that is kept.
func (a authority) nameSession(req request, id string) string {
	s, _ := a.session(req) // the request was accepted
	s.id = id
	return s.String()
}
