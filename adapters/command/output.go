package command

import "strings"

const (
	maxReply    = 4 << 20
	quotedBytes = 1 << 10
)

// A replyBuffer keeps up to maxReply bytes.
type replyBuffer struct {
	text       strings.Builder
	overflowed bool
	onOverflow func()
}

func (b *replyBuffer) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxReply {
		b.overflowed = true
		b.onOverflow()
		return len(p), nil
	}
	return b.text.Write(p)
}

// A tailBuffer keeps more than is quoted, so that a secret across the cut is still
// whole when it is masked.
type tailBuffer struct{ tail []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	b.tail = append(b.tail, p...)
	b.tail = b.tail[max(len(b.tail)-8*quotedBytes, 0):]
	return len(p), nil
}
