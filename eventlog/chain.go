package eventlog

import (
	"errors"
	"fmt"
)

// Verify checks a whole log: its sequences run from 1 without gaps, and each
// event names the hash of the one before. Events of CueLine for Node name none,
// and may come only first. The error wraps [ErrDamaged].
//
// A chain cannot vouch for its own end. To detect a changed or missing last
// event, compare its [Event.Head] with one that was kept elsewhere.
func Verify(events []Event) error {
	var c chain
	for i, e := range events {
		if err := c.add(e); err != nil {
			return fmt.Errorf("%w at event %d: %w", ErrDamaged, i+1, err)
		}
	}
	return nil
}

// CheckAppend is the test that a [Store] makes before it adds events to a log
// that ends at head. The error wraps [ErrConflict] if they follow another head.
func CheckAppend(head Head, events []Event) error {
	c := chain{head: head, begun: head.Sequence > 0}
	for i, e := range events {
		if e.stored == nil {
			return errors.New("append an event that Head.Next or Parse made")
		}
		if err := c.add(e); err != nil && i == 0 {
			return fmt.Errorf("%w: %w", ErrConflict, err)
		} else if err != nil {
			return fmt.Errorf("the events to append are not consecutive: %w", err)
		}
	}
	return nil
}

// A chain follows a log from event to event.
type chain struct {
	head Head
	// begun is set from the first event that has a prev.
	begun bool
}

var errBrokenLink = errors.New("its prev is not the hash of the event before it")

func (c *chain) add(e Event) error {
	switch {
	case e.Sequence != c.head.Sequence+1:
		return fmt.Errorf("sequence %d comes where %d is due", e.Sequence, c.head.Sequence+1)
	case e.unchained && c.begun:
		return errors.New("it has no prev, though the event before it has")
	case !e.unchained && e.Prev != c.head.Hash:
		return errBrokenLink
	}
	c.head, c.begun = e.Head(), !e.unchained
	return nil
}
