package builtin

// Help tells a model how to write a task for a built-in: "read", "search" or
// "edit". For any other name it is empty.
func Help(builtin string) string {
	switch builtin {
	case "read":
		return `One a line: a file, some of its lines, a definition by name, a glob, or a folder to list. Paths that git ignores are refused, except dependencies (node_modules, a virtual environment, a Go import path). Example:
src/db.go:10-40
src/app.go:Open
docs/*.md`
	case "search":
		return `A regular expression (RE2, line by line; (?i) ignores case), then any paths or globs to look in, one a line. Shows each match with the lines around it. Example:
func (Open|Close)\(
*.go`
	case "edit":
		return `A path on its own line, then its blocks, then the next path; or an apply_patch patch (*** Begin Patch). All of it applies, or none. SEARCH must match once: quote whole lines. WRITE gives a whole file, with nothing left out. A line shown with [masked] keeps its secret. If your text has a line like a marker, make that block's markers longer. Example:
src/app.go
<<<<<<< SEARCH
	return a - b
=======
	return a + b
>>>>>>> REPLACE
docs/new.md
<<<<<<< WRITE
The whole file.
>>>>>>> END
old.txt
<<<<<<< DELETE
a.txt
<<<<<<< MOVE b.txt`
	}
	return ""
}
