package core

import "encoding/json"

// snapshotLayout changes whenever the run's fields or their meaning do. Older
// snapshots are then ignored, and the log is replayed instead.
const snapshotLayout = 2

type snapshot struct {
	Layout int
	Run    *run
}

// Snapshot encodes the run, so that loading it need not replay the whole log.
func (r *Run) Snapshot() []byte { return plainJSON(snapshot{snapshotLayout, r.run}) }

// Restore decodes a snapshot, or returns nil if this version cannot use it.
func Restore(data []byte) *Run {
	var s snapshot
	if json.Unmarshal(data, &s) != nil || s.Layout != snapshotLayout || s.Run == nil {
		return nil
	}
	return &Run{s.Run.index()}
}
