package outline

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"strings"
)

type goFile struct {
	lines *gotoken.File
	last  int // the number of the file's last line
	found []Definition
}

func goDefinitions(text string) []Definition {
	files := gotoken.NewFileSet()
	// The parser returns what it understood beside any error.
	tree, _ := parser.ParseFile(files, "", text, parser.ParseComments|parser.SkipObjectResolution|parser.AllErrors)
	f := goFile{lines: files.File(tree.FileStart), last: strings.Count(strings.TrimSuffix(text, "\n"), "\n") + 1}
	for _, decl := range tree.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			name := qualify(receiverType(decl), decl.Name.Name)
			f.add(name, decl.Doc, decl)
			if decl.Body != nil {
				f.addLocals(name, decl.Body)
			}
		case *ast.GenDecl:
			f.addSpecs("", decl)
		}
	}
	return f.found
}

func (f *goFile) add(name string, doc *ast.CommentGroup, node ast.Node) {
	if name == "_" || strings.HasSuffix(name, "._") {
		return
	}
	start := node.Pos()
	if doc != nil {
		start = doc.Pos()
	}
	first := f.line(start)
	f.found = append(f.found, Definition{name, first, max(first, f.line(node.End()-1))})
}

// line disregards //line comments. The end of unfinished code has no position.
func (f *goFile) line(pos gotoken.Pos) int {
	if !pos.IsValid() {
		return f.last
	}
	return min(f.lines.PositionFor(pos, false).Line, f.last)
}

func (f *goFile) addSpecs(outer string, decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		add := func(name string, doc *ast.CommentGroup) {
			if decl.Lparen.IsValid() {
				f.add(name, doc, spec)
			} else {
				f.add(name, decl.Doc, decl)
			}
		}
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				add(qualify(outer, name.Name), spec.Doc)
			}
		case *ast.TypeSpec:
			name := qualify(outer, spec.Name.Name)
			add(name, spec.Doc)
			if iface, ok := spec.Type.(*ast.InterfaceType); ok {
				for _, method := range iface.Methods.List {
					if len(method.Names) > 0 {
						f.add(qualify(name, method.Names[0].Name), method.Doc, method)
					}
				}
			}
		}
	}
}

// addLocals adds the types and named closures inside a function.
func (f *goFile) addLocals(outer string, body *ast.BlockStmt) {
	ast.Inspect(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.GenDecl:
			if node.Tok == gotoken.TYPE {
				f.addSpecs(outer, node)
			}
		case *ast.AssignStmt:
			name, named := node.Lhs[0].(*ast.Ident)
			if _, closure := node.Rhs[0].(*ast.FuncLit); named && closure {
				f.add(qualify(outer, name.Name), nil, node)
			}
		}
		return true
	})
}

// receiverType gives "List" for a method of *List[T], and "" for a function.
func receiverType(decl *ast.FuncDecl) (name string) {
	if decl.Recv == nil || len(decl.Recv.List) == 0 {
		return ""
	}
	for node := range ast.Preorder(decl.Recv.List[0].Type) {
		if ident, ok := node.(*ast.Ident); ok {
			return ident.Name
		}
	}
	return ""
}
