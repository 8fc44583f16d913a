package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/matryer/is"
)

func chainOf(head Head, n int, payload string) (events []Event, log string) {
	for range n {
		e, _ := head.Next(time.Unix(1e9, 0), "notice", payload)
		events, head, log = append(events, e), e.Head(), log+string(e.Bytes())+"\n"
	}
	return events, log
}

func dirWith(t testing.TB, log string) (d *Dir, path string) {
	d = NewDir(t.TempDir())
	path = filepath.Join(d.home, "runs", "run", logFile)
	is.New(t).NoErr(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(log), 0o600)))
	return d, path
}

func contents(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

const nodeLog = `{"payload":{"request":"é"},"sequence":1,"timestamp":"2026-01-02T03:04:05.600Z","type":"run_created"}

{"payload":{"message":"hi"},"sequence":2,"timestamp":"2026-01-02T03:04:05.700Z","type":"notice"}
`

func TestALogGoesOn(t *testing.T) {
	_, two := chainOf(Head{}, 2, "a")
	for name, test := range map[string]struct{ kept, torn string }{
		"torn": {two, `{"sequence":3,"ti`}, "zeros": {two, "\x00\x00}\n"}, "node": {kept: nodeLog},
		"no newline": {kept: strings.TrimSpace(two)}, "windows": {kept: "\uFEFF" + strings.ReplaceAll(two, "\n", "\r\n")},
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			d, path := dirWith(t, test.kept+test.torn)
			events, err := d.Read(t.Context(), "run", 0)
			is.NoErr(err)
			is.Equal(contents(path), test.kept+test.torn) // a reader repairs nothing
			more, _ := chainOf(events[1].Head(), 1, "b")
			is.NoErr(d.Append(t.Context(), "run", more))
			events, err = NewDir(d.home).Read(t.Context(), "run", 0)
			is.NoErr(errors.Join(err, Verify(events)))
			is.Equal(len(events), 3)
			is.True(strings.HasPrefix(contents(path), test.kept))
			is.Equal(strings.TrimSuffix(contents(filepath.Join(filepath.Dir(path), tornFile)), "\n"), test.torn)
		})
	}
}

func TestDamageIsNamedAndKept(t *testing.T) {
	is := is.New(t)
	events, log := chainOf(Head{}, 4, "a")
	second := string(events[1].Bytes())
	for _, line := range []string{
		"garbage", string(events[2].Bytes()), strings.Replace(second, `"a"`, `"ab"`, 1),
		strings.Replace(second, `,"prev":"`+events[1].Prev+`"`, "", 1),
	} {
		d, path := dirWith(t, log)
		_, err := d.Read(t.Context(), "run", 0)
		is.NoErr(err)
		damaged := strings.Replace(log, second, line, 1)
		is.NoErr(errors.Join(os.WriteFile(path, []byte(damaged), 0o600), os.Chtimes(path, time.Time{}, time.Unix(1, 0))))
		_, err = d.Read(t.Context(), "run", 3)
		is.True(errors.Is(err, ErrDamaged) && strings.Contains(err.Error(), "line 2:"))
		more, _ := chainOf(events[3].Head(), 1, "b")
		is.True(errors.Is(d.Append(t.Context(), "run", more), ErrDamaged))
		is.Equal(contents(path), damaged)
	}
}

func TestAFailedSyncLeavesNothing(t *testing.T) {
	is := is.New(t)
	events, log := chainOf(Head{}, 2, "a")
	d, path := dirWith(t, log)
	more, _ := chainOf(events[1].Head(), 3, "b")
	d.syncData = func(*os.File) error { return syscall.ENOSPC }
	is.True(errors.Is(d.Append(t.Context(), "run", more), syscall.ENOSPC))
	is.Equal(contents(path), log)
	syncs := 0
	d.syncData = func(*os.File) error { syncs++; return nil }
	is.NoErr(d.Append(t.Context(), "run", more))
	is.Equal(syncs, 1)
}

func TestARecentReadSkipsTheStartOfTheLog(t *testing.T) {
	is := is.New(t)
	events, _ := chainOf(Head{}, 200, strings.Repeat("a", 5000))
	d := NewDir(t.TempDir())
	is.NoErr(d.Append(t.Context(), "run", events))
	v, err := d.view(t.Context(), "run", 195)
	is.NoErr(err)
	is.Equal(v.past(195), events[195:])
	is.True(len(v.events) < 20)
}

func TestASegmentedRunIsLeftAlone(t *testing.T) {
	is := is.New(t)
	d, path := dirWith(t, "")
	is.NoErr(os.Mkdir(path+".segments", 0o700))
	events, _ := chainOf(Head{}, 1, "a")
	_, readErr := d.Read(t.Context(), "run", 0)
	_, lockErr := d.Lock(t.Context(), "run")
	for _, err := range []error{readErr, lockErr, d.Append(t.Context(), "run", events), d.Delete(t.Context(), "run")} {
		is.True(errors.Is(err, ErrForeignFormat))
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	is.Equal(len(entries), 2)
}

func TestAForeignOrAlteredSnapshotIsAnError(t *testing.T) {
	is := is.New(t)
	d, log := dirWith(t, nodeLog)
	path := filepath.Join(filepath.Dir(log), snapshotFile)
	is.NoErr(d.SaveSnapshot(t.Context(), "run", Snapshot{State: []byte(`"good"`)}))
	for _, text := range []string{"", `{"last_sequence":2,"state":{}}`, strings.Replace(contents(path), "good", "evil", 1)} {
		is.NoErr(os.WriteFile(path, []byte(text), 0o600))
		_, err := d.LoadSnapshot(t.Context(), "run")
		is.True(err != nil)
	}
}

// FuzzReader checks that whatever is read verifies, and that the quick parser
// agrees with encoding/json.
func FuzzReader(f *testing.F) {
	_, log := chainOf(Head{}, 3, `,"prev":"`)
	f.Add([]byte(log))
	f.Add([]byte(nodeLog + "{"))
	f.Fuzz(func(t *testing.T, data []byte) {
		is := is.New(t)
		v, _ := scan(data, true)
		is.NoErr(Verify(v.events))
		is.True(bytes.HasSuffix(data, v.torn))
		for line := range bytes.SplitSeq(data, []byte("\n")) {
			if quick, err := Parse(line); err == nil {
				slow, err := decodeLine(line)
				is.NoErr(err)
				is.Equal([]string{fmt.Sprint(quick.Sequence), quick.Type, quick.Prev}, []string{fmt.Sprint(slow.Sequence), slow.Type, slow.Prev})
			}
		}
	})
}

func BenchmarkReadMegabyte(b *testing.B) {
	_, log := chainOf(Head{}, 700, strings.Repeat("a", 1350))
	d, _ := dirWith(b, log)
	for b.Loop() {
		_, err := NewDir(d.home).Read(b.Context(), "run", 0)
		is.New(b).NoErr(err)
	}
}
