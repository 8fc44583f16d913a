// Package outline finds the functions, types and other named things that a
// source file defines, and the lines that each one takes.
//
// Go is parsed. Other languages are recognised by their brackets, indentation
// and keywords, so unusual code can be missed. A file with syntax errors gives
// what can still be found.
package outline

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A Definition is one named thing in a file.
type Definition struct {
	// Name is "Parse", or "Type.Method" for something defined inside another.
	// A JavaScript test is named by its call, as in `it("adds")`.
	Name string
	// First and Last count from 1 and are both included. They take in the doc
	// comment and any decorators.
	First, Last int
}

// maxDepth bounds how deeply definitions nest, and so the length of a name.
const maxDepth = 40

// Definitions lists what text defines, nested definitions included, by their
// first lines. An outer definition comes before those inside it. The extension
// of path says which language text is in; an unknown one gives nil.
func Definitions(path, text string) []Definition {
	find := finder(path)
	if find == nil {
		return nil
	}
	found := find(strings.TrimPrefix(text, "\ufeff"))
	slices.SortStableFunc(found, func(a, b Definition) int {
		return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(b.Last, a.Last))
	})
	return found
}

// Supported reports whether Definitions knows the language of path.
func Supported(path string) bool { return finder(path) != nil }

func finder(path string) func(text string) []Definition {
	braces := func(s syntax, r recogniser) func(string) []Definition {
		return func(text string) []Definition { return braceDefinitions(scan(text, s), r) }
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".go":
		return goDefinitions
	case ".py", ".pyi", ".pyw", ".pyx":
		return pythonDefinitions
	case ".rb", ".rake":
		return rubyDefinitions
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return braces(syntax{script: true, linesEndStatements: true}, scriptHead)
	case ".rs":
		return braces(syntax{rust: true}, rustHead)
	case ".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".cu", ".cs":
		return braces(syntax{preprocessor: true, tripleQuotes: true}, cHead)
	case ".java", ".dart", ".proto":
		return braces(syntax{tripleQuotes: true}, cHead)
	case ".php":
		return braces(syntax{longStrings: true}, cHead)
	case ".kt", ".kts", ".swift", ".scala", ".groovy":
		return braces(syntax{tripleQuotes: true, linesEndStatements: true}, cHead)
	}
	return nil
}

func qualify(outer, name string) string {
	if outer == "" {
		return name
	}
	return outer + "." + name
}
