package runner

// SetKeeper lets one test binary try both kinds of supervisor.
func SetKeeper(on bool) { useKeeper.Store(on) }
