package workspace

// Help tells a model how to write a task for a built-in: "read", "search" or
// "edit". For any other name it is empty.
func Help(builtin string) string {
	switch builtin {
	case "read":
		return `The task is one path per line: a file, a range of its lines, or a folder to list. Paths that git ignores are refused. Example:
src/app.go
src/db.go:10-40
docs`
	case "search":
		return `The task's first line is a regular expression (RE2, matched line by line; (?i) ignores case). Further lines, if any, are paths or globs to look in. Gives path:line:text. Example:
func (Open|Close)\(
*.go
docs`
	case "edit":
		return `The task is a path on its own line, then blocks for that file, then the next path. All blocks apply, or none. SEARCH text must match once, exactly, whitespace included. WRITE creates or replaces a whole file. If your text has a line like a marker, make that block's markers longer, all by the same amount. Example:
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
<<<<<<< DELETE`
	}
	return ""
}
