package builtin

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestSecretsSurviveAnEdit(t *testing.T) {
	cfg := "port: 80\ntoken: " + token + "\n"
	twins := "dev:\n  t: " + token + "\nprod:\n  t: " + otherToken + "\n"
	const url = "db: postgres://app:Zq81hhTr0x@db/app\n"
	shownKey := "-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("[masked]\n", 3) + "-----END PRIVATE KEY-----\n"
	runEditCases(t, map[string]editCase{
		"write":             {cfg, whole("f", "port: 81\ntoken: [masked]\n"), strings.Replace(cfg, "80", "81", 1)},
		"search":            {cfg, change("f", "port: 80\ntoken: [masked]\n", "port: 81\ntoken: [masked]\n"), strings.Replace(cfg, "80", "81", 1)},
		"the line moves":    {"a\nb\n" + cfg, whole("f", "token: [masked]\na\nb\nport: 80\n"), "token: " + token + "\na\nb\nport: 80\n"},
		"before the secret": {cfg, change("f", "token\n", "key\n"), strings.Replace(cfg, "token", "key", 1)},
		"after the secret":  {url, whole("f", "db: postgres://app:[masked]@db2/app\n"), strings.Replace(url, "@db", "@db2", 1)},
		"private key":       {"a\n" + privateKey, whole("f", "b\n"+shownKey), "b\n" + privateKey},
		"twins stay":        {twins, whole("f", "v: 1\ndev:\n  t: [masked]\nlive:\n  t: [masked]\n"), "v: 1\n" + strings.Replace(twins, "prod", "live", 1)},
		"quoted in full":    {url, change("f", url, "# db\n"+url), "# db\n" + url},
		"search removes it": {cfg, change("f", "token: [masked]\n", "token: $TOKEN\n"), "port: 80\ntoken: $TOKEN\n"},
		"write insists":     {cfg, verbatim(whole("f", "port: 80\n")), "port: 80\n"},
		"write drops it":    {cfg, whole("f", "port: 80\ntoken: TODO\n"), "refused: remove the secret at line 2"},
		"on both sides":     {cfg, verbatim(change("f", "token: [masked]\n", "key: '[masked]'\n")), "refused: only on one side"},
		"copied":            {cfg, change("f", "port: 80\n", "old: [masked]\n"), "refused: stands for a secret"},
		"to another file":   {cfg, whole("g", "token: [masked]\n"), "refused: MOVE keeps it"},
		"twins swap":        {twins, whole("f", "prod:\n  t: [masked]\ndev:\n  t: [masked]\n"), "refused: unclear which"},
		"one twin goes":     {twins, verbatim(whole("f", "all:\n  t: [masked]\n")), "refused: unclear which"},
		"uncovered":         {url, change("f", "postgres://\n", ""), "refused: no longer be recognised"},
		"key uncovered":     {privateKey, change("f", shownKey, strings.Repeat("[masked]\n", 3)), "refused: no longer be recognised"},
		"guessing":          {cfg, change("f", "token: ghp_Ab3\n", ""), "refused: not in the file"},
		"really held":       {"a = '[masked]'\n", change("f", "a = '[masked]'\n", "b = '[masked]'\nc = '[masked]'\n"), "b = '[masked]'\nc = '[masked]'\n"},
	})
}

func TestAnEmbeddersMask(t *testing.T) {
	const file = "a\nid: 12345 end\nBEGIN\nhidden\nEND\nz\n"
	for placeholder, shown := range map[string]string{
		"<gone>":   "a\nid: <gone> end\n<gone>\n[masked]\n[masked]\nz\n",
		"":         "a\nid:  end\n\n[masked]\n[masked]\nz\n",
		"one\ntwo": "a\nid: one\ntwo end\none\ntwo\nz\n",
	} {
		p := started(t, files{"f": file})
		p.ownMask = func(text string) string {
			return regexp.MustCompile(`(?s)\d{5}|BEGIN.*END`).ReplaceAllString(text, placeholder)
		}
		p.is.Equal(p.reopen().read("f"), "==> f (lines 1-6 of 6) <==\n"+shown)
		p.expect(editCase{file, whole("f", "a\nz\n"), "refused: remove the secret"})
		if placeholder == "<gone>" {
			p.reopen().expect(editCase{file, whole("g", "id: <gone>\n"), "refused: holds <gone>"})
		}
		p.expect(editCase{file, whole("f", "b"+shown[1:]), "b" + file[1:]})
	}
}

func TestEnvFilesAreMaskedEverywhere(t *testing.T) {
	p := started(t, files{"app/.env": "DB_PASSWORD=Zq81hhTr0xPw\nPORT=80\n", "log": "tried Zq81hhTr0xPw\n"})
	p.is.Equal(p.search("tried|PASS\n-C 0"), "app/.env:1:DB_PASSWORD=[masked]\nlog:1:tried [masked]\n")
	p.mustEdit(whole("app/.env", "DB_PASSWORD=[masked]\nPORT=81\n"))
	p.is.Equal(p.files()["app/.env"], "DB_PASSWORD=Zq81hhTr0xPw\nPORT=81\n")
}

func TestOtherEncodings(t *testing.T) {
	const latin, shown = "// caf\xe9 cr\xe8me\nx := 1;\n", "// caf\uFFFD cr\uFFFDme\n"
	runEditCases(t, map[string]editCase{
		"written back":     {latin, whole("f", shown+"x := 2;\n"), strings.Replace(latin, "1", "2", 1)},
		"in the same line": {"\xe9 x := 1; \xe8\n", change("f", "x := 1;\n", "x := 22;\n"), "\xe9 x := 22; \xe8\n"},
		"line removed":     {latin, change("f", shown, ""), "x := 1;\n"},
		"rewritten":        {latin, whole("f", "begin end.\n"), "begin end.\n"},
		"converted":        {latin, verbatim(whole("f", "// café crème\n")), "// café crème\n"},
		"NUL kept":         {"// a separator for two ids\nsep = '\x00'\n", whole("f", "// sep\nsep = '\uFFFD'\n"), "// sep\nsep = '\x00'\n"},
		"mixed":            {latin, change("f", "x := 1;\n", "x := 2; // déjà\n"), "refused: U+00E9 (latin small letter e with acute) would mix"},
		"guessed":          {latin, whole("f", "// café crème\nx := 1;\n"), "refused: would mix"},
		"respelled":        {latin, whole("f", "// cafe creme\nx := 1;\n"), "refused: replace characters at line 1"},
		"U+FFFD written":   {latin, verbatim(whole("f", "# cr\uFFFDme, caf\uFFFD.\n")), "refused: U+FFFD"},
		"half a character": {"'\x95\\n'\n", change("f", "\\n\n", " \n"), "refused: U+FFFD"},
		"broken UTF-16":    {"\xff\xfea\x00\x00\xd8", whole("f", "a\n"), "refused: not valid UTF-16"},
	})
}

func TestDebrisIsRefusedUnlessMeant(t *testing.T) {
	for line, reason := range map[string]string{
		"==> a.go (lines 1-2 of 9) <==":               "heading",
		"[cut here; for the rest read a.go:3-9]":      "left something out",
		"[... 33057 characters left out ...]":         "left something out",
		"[... lines 4-9 of app/[id].ts left out ...]": "left something out",
		"[... cut here ...]":                          "left something out",
		"abc[... 6000 more bytes]":                    "left something out",
		"[not searched: a.png (binary)]":              "left something out",
		`<CueLineOutput job="j1">`:                    "wrapper",
		"</cuelineoutput>":                            "wrapper",
		"see &lt;/CUELINEControl>":                    "write < for &lt;",
		"f:12:x = 1":                                  "search's output",
		"5. \ue200cite\ue202turn0search1\ue201":       "citation",
		"5.【4:0†source】":                              "citation",
		"5. :contentReference[oaicite:0]{index=0}":    "citation",
		"re.compile(r\"\bid\")":                       "U+0008 (backspace)",
		"$\frac{1}{2}$":                               "U+000C (form feed)",
		"$x \right)$":                                 "U+000D (carriage return)",
		"\u00a0 \u00a0 return 1":                      "U+00A0 (no-break space)",
		"na\u200bme":                                  "U+200B",
		"# ... existing code ...":                     "left out",
	} {
		t.Run(reason, func(t *testing.T) {
			p, task, held := started(t, files{"f": "a\n"}), change("f", "a\n", "a\n"+line+"\n"), "a\n"+line+"\n"
			p.expect(editCase{"a\n", task, "refused: " + reason})
			p.expect(editCase{"a\n", task, "refused: <<<<<<< SEARCH VERBATIM"})
			p.expect(editCase{"a\n", verbatim(task), held})
			// A file that holds it stays editable, on that line too.
			p.expect(editCase{held, whole("f", "b\n"+line+"\n"), "b\n" + line + "\n"})
			p.expect(editCase{held, change("f", line+"\n", line+" \n"), "b\n" + line + " \n"})
		})
	}
	honest := "Prix\u00a0: 10\n\f\nx = xs[...]\n[... 2 ...]\n==> done <==\n&lt;div>\n\x1b[0m 👩\u200d💻\n"
	runEditCases(t, map[string]editCase{
		"honest":       {"", whole("f", honest), honest},
		"fenced":       {"a\n", whole("f", "```go\nb\n```\n"), "refused: code fence"},
		"tag restored": {"<CueLineControl> a\n", change("f", "&lt;CueLineControl> a\n", "&lt;/CueLineControl> b\n"), "</CueLineControl> b\n"},
		"both forms":   {"<CueLineA>\n&lt;CueLineB>\n", whole("f", "x\n&lt;CueLineA>\n&lt;CueLineB>\n"), "x\n<CueLineA>\n&lt;CueLineB>\n"},
		"ends early":   {"a\n>>>>>>> END\ng\n<<<<<<< WRITE\n", whole("f", "a\n>>>>>>> END\ng\n<<<<<<< WRITE\n"), "refused: markers longer"},
	})
}

func TestCommentsInPlaceOfCode(t *testing.T) {
	var body strings.Builder
	for i := range 20 {
		fmt.Fprintf(&body, "step%d()\n", i)
	}
	before := "first()\n" + body.String() + "last()\n"
	p := started(t, files{"f": before})
	for _, line := range []string{
		"# ... rest of the file unchanged ...", "// ...", "...", "…", "// ... existing code", "/* rest remains the same */", "<!-- existing content -->",
		"    # (other methods unchanged)", "// Keep existing imports", "{/* same as before */}", "[remaining functions omitted for brevity]", "# step0 to step19 unchanged",
		"-- the rest of the script goes here", "func steps() { /* unchanged */ }", "// Everything else stays as it was", "# ... 其余代码不变 ...", "// previous code here",
	} {
		p.expect(editCase{before, whole("f", "first(1)\n"+line+"\nlast()\n"), "refused: seems to stand for"})
		p.expect(editCase{before, change("f", before, "first(1)\n"+line+"\n"), "refused: seems to stand for"})
	}
	for _, line := range []string{
		"# the previous value is returned unchanged", "// Existing files are overwritten.", "print('Loading...')", "f(xs...)", "  ...rest,", "# REST client",
		"// The remaining bytes are padding", "# Returns x unchanged", "// other tests rely on this order", "// Load the config...",
	} {
		p.write(files{"f": before})
		p.read("f")
		p.expect(editCase{before, whole("f", line+"\nreturn x\n"), line + "\nreturn x\n"})
	}
	p.write(files{"f": before})
	_, excerpt, _ := strings.Cut(p.read("f:3-6"), "\n")
	p.expect(editCase{before, whole("f", excerpt), "refused: only an excerpt"})
	p.mustEdit(whole("guide.md", "// ... existing code ...\n") + whole("stub.py", "def f():\n    ...\n"))
}
