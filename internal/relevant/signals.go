package relevant

import (
	"math"
	"slices"
)

// A signal is one piece of evidence that a task needs a file or a part of one.
// Most run from 0 to 1. The title is the request's first line.
type signal int

const (
	// Of files and of parts.
	sharesWords signal = iota
	sharesPhrases
	sharesTitle
	ownName // the words of its name are in the request
	ownNameInTitle
	definesName // it defines something that the request names
	definesTitleName
	inTrace    // a stack trace in the request passes through it
	inFailure  // the checks' output points at it
	usedByBest // the best parts use what it defines
	usesBest
	uncommitted

	// Of files.
	folderName
	moduleNamed // as in "shop.cart"
	requested   // it is named or included
	inNamedFolder
	testedByBest
	changedOften
	changedLately
	changedAlike // by a commit whose subject is like the request
	bestPartWords
	bestPartPhrases
	bestPartTitle
	bestPartName
	isTest
	isExample
	isOther

	// Of parts.
	localWords // it has words of the request that the rest of its file lacks
	typeName   // the words of its class's name are in the request
	usedInFile // by the better parts of its own file
	nextToBest
	branches // the logarithm of how many it has: bugs are in code that decides
	isPrivate
	betweenDefinitions

	signalCount
)

type signals [signalCount]float32

// The weights say by how much a signal raises the logarithm of a chance. Most
// were fitted to real fixes in Python, Go and TypeScript and then rounded. Those
// that such fixes say little about, like uncommitted changes, are judgements.
// Run internal/testing/contextscore after changing one.

func fileWeights() *signals {
	return &signals{
		sharesWords: 0.6, sharesPhrases: 0.8, sharesTitle: 1.2,
		bestPartWords: 2, bestPartPhrases: 0.8, bestPartTitle: 0.5, bestPartName: 1.4,
		ownName: 0.2, ownNameInTitle: 0.8, folderName: 1.1, moduleNamed: 0.5,
		definesName: 0.9, definesTitleName: 1.2, usedByBest: 0.6, usesBest: 0.3, testedByBest: 1,
		changedOften: 0.8, changedLately: 1.3, changedAlike: 0.9, uncommitted: 2.5,
		inTrace: 1, inFailure: 2, requested: 8, inNamedFolder: 3,
		isTest: -4.5, isExample: -3, isOther: -4,
	}
}

func partWeights() *signals {
	return &signals{
		sharesWords: 1.6, sharesPhrases: 0.4, sharesTitle: 0.9, localWords: 0.8,
		ownName: 0.5, ownNameInTitle: 0.4, typeName: 0.9, definesName: 0.3, definesTitleName: 0.2,
		usedByBest: 0.2, usesBest: 0.3, usedInFile: 0.5, nextToBest: 0.4,
		branches: 0.55, isPrivate: 0.4, betweenDefinitions: 0.5,
		inTrace: 1, inFailure: 2, uncommitted: 1.5,
	}
}

func (s *signals) raise(which signal, to float64) { s[which] = max(s[which], float32(to)) }

func (s *signals) score(weights *signals) (sum float64) {
	for i, value := range s {
		sum += float64(value) * float64(weights[i])
	}
	return sum
}

// A ceiling finds what to divide a signal by, so that the best source has 1.
// Documents and tests often repeat a request better than its subject does.
type ceiling struct{ ofSource, ofAll float32 }

func (c *ceiling) note(value float32, r role) {
	if c.ofAll = max(c.ofAll, value); r == source {
		c.ofSource = max(c.ofSource, value)
	}
}

// scale grows only slowly beyond 1.
func (c ceiling) scale(value float32) float32 {
	if value == 0 {
		return 0
	}
	if value /= max(c.ofSource, c.ofAll/10); value > 1 {
		return 1 + float32(math.Log(float64(value)))/2
	}
	return value
}

// scale makes signals relative to those of the best source file.
func scale(files []*file, which ...signal) {
	for _, s := range which {
		var top ceiling
		for _, f := range files {
			top.note(f.signals[s], f.role)
		}
		for _, f := range files {
			f.signals[s] = top.scale(f.signals[s])
		}
	}
}

// softmax turns scores into shares that add up to 1. One point more is e times the share.
func softmax(scores []float64) []float64 {
	if len(scores) == 0 {
		return nil
	}
	top, sum := slices.Max(scores), 0.0
	shares := make([]float64, len(scores))
	for i, score := range scores {
		shares[i] = math.Exp(score - top)
		sum += shares[i]
	}
	for i := range shares {
		shares[i] /= sum
	}
	return shares
}

// fading is 1 for the first of a list, and slowly less for each after it.
func fading(i int) float64 { return 1 / math.Sqrt(1+float64(i)/2) }

// reasonFor gives the user the two plainest reasons for a run of parts.
func reasonFor(run []*part) string {
	var best signals
	for _, p := range run {
		for s, value := range p.signals {
			best[s] = max(best[s], value)
		}
	}
	f := run[0].file
	reason, given := "", 0
	for _, r := range []struct {
		holds bool
		text  string
	}{
		{f.signals[requested] > 0, "part of a file that was asked for"},
		{best[inFailure] > 0, "a failing check points here"},
		{best[inTrace] > 0, "the request points here"},
		{best[uncommitted] > 0, "has uncommitted changes"},
		{best[definesName] > 0.4, "defines a name in the request"},
		{f.role == test, "a related test"},
		{f.signals[testedByBest] > 0.3, "the subject of a related test"},
		{best[sharesWords] > 0.3 || best[sharesTitle] > 0.5, "shares words with the request"},
		{best[usedByBest] > 0.3 || best[usedInFile] > 0.5, "used by related code"},
		{best[usesBest] > 0.3, "uses related code"},
		{f.signals[changedLately] > 0.3, "changed lately"},
	} {
		if r.holds && given < 2 {
			if given++; given > 1 {
				reason += "; "
			}
			reason += r.text
		}
	}
	switch {
	case reason != "":
		return reason
	case len(run) < len(f.parts):
		return "in a related file"
	}
	return "there was room for it"
}
