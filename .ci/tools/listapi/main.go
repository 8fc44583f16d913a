// Listapi prints the exported API of the module in the current folder, a promise
// a line. A compatible change only adds lines, so one line names all the methods
// of an interface, and a parameter's name is on none.
//
// A type may move to another package if an alias stays behind. So the lines of a
// type in a package that [movedFrom] lists are printed under the alias, and any
// other line spells the type by the name that it was released under.
package main

import (
	"cmp"
	"fmt"
	"go/types"
	"log"
	"strings"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// movedFrom maps a package to the one that released its types, and aliases them.
var movedFrom = map[string]string{"runstate": "controller"}

func main() {
	all, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil || packages.PrintErrors(all) > 0 {
		log.Fatal("cannot load the packages: ", err)
	}
	for _, pkg := range all {
		if pkg.Name == "main" || strings.Contains(pkg.PkgPath, "/internal/") || strings.Contains(pkg.PkgPath, "/examples/") {
			continue
		}
		for _, name := range pkg.Types.Scope().Names() {
			if object := pkg.Types.Scope().Lookup(name); object.Exported() {
				for _, promise := range promises(object) {
					fmt.Printf("%s: %s\n", strings.TrimPrefix(pkg.PkgPath, "github.com/cueline-go/"), promise)
				}
			}
		}
	}
}

func promises(object types.Object) []string {
	name, t := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("const %s %s = %s", name, spell(t), object.Val().ExactString())}
	case *types.TypeName:
		t = types.Unalias(t)
		if object.IsAlias() && spell(t) != object.Pkg().Name()+"."+name || movedFrom[object.Pkg().Name()] != "" {
			return []string{fmt.Sprintf("type %s = %s", name, spell(t))}
		}
		return append(shape(name, t), methods(name, t)...)
	case *types.Func:
		return []string{"func " + name + strings.TrimPrefix(spell(t), "func")}
	}
	return []string{fmt.Sprintf("var %s %s", name, spell(t))}
}

func shape(name string, t types.Type) []string {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		lines := []string{"type " + name + " struct"}
		for i := range under.NumFields() {
			if field := under.Field(i); field.Exported() {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("field %s.%s %s %s", name, field.Name(), spell(field.Type()), under.Tag(i))))
			}
		}
		// Nobody compares a struct that shows no field.
		if len(lines) > 1 && types.Comparable(t) {
			lines = append(lines, "type "+name+" is comparable")
		}
		return lines
	case *types.Interface:
		var names []string
		for method := range under.Methods() {
			if method.Exported() {
				names = append(names, method.Name())
			}
		}
		return []string{fmt.Sprintf("type %s interface {%s}", name, strings.Join(names, ", "))}
	}
	return []string{fmt.Sprintf("type %s %s", name, spell(t.Underlying()))}
}

func methods(name string, t types.Type) (lines []string) {
	onValue := types.NewMethodSet(t)
	for _, method := range typeutil.IntuitiveMethodSet(t, nil) {
		receiver, m := name, method.Obj()
		if onValue.Lookup(m.Pkg(), m.Name()) == nil {
			receiver = "*" + name
		}
		if m.Exported() {
			lines = append(lines, fmt.Sprintf("method (%s) %s%s", receiver, m.Name(), strings.TrimPrefix(spell(m.Type()), "func")))
		}
	}
	return lines
}

// spell writes a type without the names of its parameters.
func spell(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, func(pkg *types.Package) string { return cmp.Or(movedFrom[pkg.Name()], pkg.Name()) })
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range tuple.Variables() {
		vars = append(vars, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(vars...)
}
