package relevant

import (
	"cmp"
	"math"
	"path"
	"slices"
	"strings"
)

func (r *ranking) noteText() {
	words, scanned := 1.0, 1.0
	for _, f := range r.files {
		if f.role == source {
			words, scanned = words+float64(f.words), scanned+1
		}
	}
	usual := max(words/scanned, 300)
	for _, f := range r.files {
		m := r.query.match(f.counts, float64(f.words)/usual)
		f.counts = nil
		f.signals.raise(sharesWords, m.words)
		f.signals.raise(sharesPhrases, m.phrases)
		f.signals.raise(sharesTitle, m.title)
		switch {
		case f.signals[requested] > 0:
		case f.role == test:
			f.signals[isTest] = 1
		case f.role == example:
			f.signals[isExample] = 1
		case f.role == other:
			f.signals[isOther] = 1
		}
	}
	scale(r.files, sharesWords, sharesPhrases, sharesTitle)
	// Until a file is divided, the whole stands for its best part.
	for _, f := range r.files {
		f.signals[bestPartWords], f.signals[bestPartPhrases], f.signals[bestPartTitle] = f.signals[sharesWords], f.signals[sharesPhrases], f.signals[sharesTitle]
	}
}

func (r *ranking) notePaths() {
	// A word that is common in the code can still pick out a file by its name,
	// so here rarity is measured among the paths.
	files := slices.DeleteFunc(slices.Clone(r.files), func(f *file) bool { return f.role == skipped })
	inName, inFolder := make([][]termCount, len(files)), make([][]termCount, len(files))
	long, holders := make([]float64, len(files)), make([]float64, len(r.query.terms))
	for i, f := range files {
		var words int
		inName[i], words = r.counter.count(f.moduleName())
		inFolder[i], _ = r.counter.count(path.Dir(f.path))
		long[i] = math.Sqrt(float64(max(words, 1)))
		for _, c := range slices.Concat(inName[i], inFolder[i]) {
			holders[c.term]++
		}
	}
	sum := func(counts []termCount) (anywhere, inTitle float64) {
		for _, c := range counts {
			t, rarity := r.query.terms[c.term], math.Log(1+float64(len(files))/holders[c.term])
			if anywhere += rarity * math.Log2(1+t.uses); t.inTitle {
				inTitle += rarity
			}
		}
		return anywhere, inTitle
	}
	modules := modulePaths(r.Request)
	for i, f := range files {
		anywhere, inTitle := sum(inName[i])
		f.signals.raise(ownName, anywhere/long[i])
		f.signals.raise(ownNameInTitle, inTitle/long[i])
		anywhere, inTitle = sum(inFolder[i])
		f.signals.raise(folderName, anywhere+inTitle)
		if modules[f.modulePath()] {
			f.signals[moduleNamed] = 1
		}
	}
	scale(files, ownName, ownNameInTitle, folderName)
}

// moduleName is the name by which code refers to a file: "cart" for both
// shop/cart.py and shop/cart/__init__.py.
func (f *file) moduleName() string { return path.Base(f.modulePath()) }

// modulePath is the module's name after that of its folder, as in "shop/cart".
func (f *file) modulePath() string {
	folder, name := path.Dir(f.path), f.stem()
	if name == "__init__" || name == "index" || name == "mod" {
		folder, name = path.Dir(folder), path.Base(folder)
	}
	return path.Base(folder) + "/" + name
}

// modulePaths gives "shop/cart" for each shop.cart, shop/cart or shop::cart in text.
func modulePaths(text string) map[string]bool {
	paths := map[string]bool{}
	previous, end := "", 0
	for at, name := range names(text) {
		if among(text[end:at], `. / \ ::`) {
			paths[previous+"/"+name] = true
		}
		previous, end = name, at+len(name)
	}
	return paths
}

func (r *ranking) noteDefinitions() {
	r.definers = map[nameKey]float64{}
	for _, f := range r.files {
		for _, key := range f.defines {
			if _, mentioned := r.query.mentions[key]; mentioned && f.role != test {
				r.definers[key]++
			}
		}
	}
	for _, f := range r.files {
		for _, key := range f.defines {
			if m, mentioned := r.query.mentions[key]; mentioned {
				f.signals[definesName] += float32(m.strength * r.specificity(m))
				if m.inTitle {
					f.signals[definesTitleName] += float32(math.Sqrt(m.strength) * r.specificity(m))
				}
			}
		}
	}
	for _, f := range r.files {
		for _, which := range []signal{definesName, definesTitleName} {
			f.signals[which] = float32(math.Log1p(2 * float64(f.signals[which])))
		}
	}
}

// specificity is high for a name that few files use and only one defines.
func (r *ranking) specificity(m mention) float64 {
	key := keyOf(m.spelling)
	id := cmp.Or(r.query.names[key], r.query.words[stem(strings.ToLower(strings.Trim(m.spelling, "_")))])
	return r.query.terms[id].rarity / math.Sqrt(max(r.definers[key], 1))
}

func (r *ranking) notePointers(n named) {
	for i, at := range r.traced {
		r.byPath[at.Path].signals.raise(inTrace, fading(i))
	}
	for i, at := range r.failing {
		r.byPath[at.Path].signals.raise(inFailure, fading(i))
	}
	for _, files := range n.possible {
		for _, f := range files {
			f.signals.raise(moduleNamed, 1/math.Sqrt(float64(len(files))))
		}
	}
	for _, files := range n.folders {
		for _, f := range files {
			f.signals[inNamedFolder] = 1
		}
	}
}

func (r *ranking) noteHistory() {
	for age, c := range r.history.commits {
		counts, words := r.counter.count(c.subject)
		m := r.query.match(counts, float64(words)/8)
		share := 1 / math.Sqrt(float64(len(c.paths)))
		for _, name := range c.paths {
			if f := r.byPath[name]; f != nil {
				f.signals[changedOften] += float32(share)
				f.signals.raise(changedLately, share/(1+float64(age)/5))
				f.signals.raise(changedAlike, share*(m.words+m.phrases+m.title))
			}
		}
	}
	changed := 0
	for name := range r.history.uncommitted {
		if f := r.byPath[name]; f != nil && f.role != skipped {
			changed++
		}
	}
	for _, f := range r.files {
		f.signals[changedOften] = float32(math.Log1p(float64(f.signals[changedOften])))
		if _, ok := r.history.uncommitted[f.path]; ok {
			f.signals.raise(uncommitted, fading(changed/3)) // among very many changes, one says little
		}
	}
	scale(r.files, changedOften, changedAlike)
}

// noteTests passes the evidence for the best tests on to their subjects.
func (r *ranking) noteTests() {
	byName := map[nameKey][]*file{}
	for _, f := range r.files {
		if f.role == source {
			byName[keyOf(f.moduleName())] = append(byName[keyOf(f.moduleName())], f)
		}
	}
	for i, t := range firstFiles(r.byScore(r.files), 8, func(f *file) bool { return f.role == test && isCode(f.path) }) {
		subjects := nearest(t, byName[keyOf(subjectName(path.Base(t.path)))])
		for _, f := range subjects {
			f.signals.raise(testedByBest, 1/float64((1+i)*len(subjects)))
		}
	}
}

// nearest keeps the files whose folders are most like that of a test.
func nearest(test *file, files []*file) (best []*file) {
	folders, most := strings.Split(path.Dir(test.path), "/"), math.MinInt
	for _, f := range files {
		shared := 0
		for folder := range strings.SplitSeq(path.Dir(f.path), "/") {
			if shared--; slices.Contains(folders, folder) {
				shared += 3
			}
		}
		if shared > most {
			best, most = nil, shared
		}
		if shared == most {
			best = append(best, f)
		}
	}
	return best
}
