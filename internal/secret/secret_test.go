package secret_test

import (
	"crypto/ecdh"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/secret"
)

const alnum = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

// Secrets are made at run time, so that no scanner takes one for real.
func random(rng *rand.Rand, alphabet string, n int) string {
	text := make([]byte, n)
	for i := range text {
		text[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(text)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func armoured(label string, size int) string {
	body := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(body)
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: body}))
}

func mask(text string) string { return secret.NewMasker(nil, nil).Mask(text) }

func ExampleMasker_Mask() {
	masker := secret.NewMasker([]string{"DEPLOY_TOKEN=correct-horse", "EDITOR=notepad++"}, nil)
	fmt.Println(masker.Mask("notepad++ saved correct-horse"))
	// Output: notepad++ saved [masked]
}

func TestLooksSecret(t *testing.T) {
	for want, names := range map[bool]string{
		true: `OPENAI_API_KEY AWS_SECRET_ACCESS_KEY GH_TOKEN PGPASSWORD MYSQL_PWD DB_PASS npm_config__authToken
			apiKey SECRET_KEY_BASE API_KEY_2 API_KEY2 SLACK_WEBHOOK_URL GITHUB_PAT`,
		false: `PWD OLDPWD PATH SSH_AUTH_SOCK XAUTHORITY GIT_AUTHOR_NAME GIT_ASKPASS MAX_TOKENS TOKENIZERS_PARALLELISM
			KEYBOARD MONKEY API_KEY_FILE SSH_PUBLIC_KEY GIT_CONFIG_KEY_0 PASSWORD_STORE_DIR _`,
	} {
		for name := range strings.FieldsSeq(names) {
			t.Run(name, func(t *testing.T) { is.New(t).Equal(secret.LooksSecret(name), want) })
		}
	}
}

func TestValues(t *testing.T) {
	is := is.New(t)
	odd, slash := `p"ss w/ord&1`, "/"+random(seeded(), alnum+"/", 39)
	masker := secret.NewMasker([]string{
		"A_TOKEN=first-part", "B_TOKEN=part-second", "DB_PASS=" + odd, "AWS_SECRET=" + slash, "PLAIN=named-value", "CRLF_KEY=from-windows\r",
		"OTHER=not-secret", "USE_AUTH=true", "PGPASSWORD=postgres", "SSH_KEY=/home/u/.ssh/id", "PWD=/srv/project", "EMPTY_KEY=", "NO_EQUALS_KEY",
	}, []string{"PLAIN"})

	is.Equal(masker.Mask("a first-part-second b"), "a [masked] b") // overlapping values leave nothing between
	is.Equal(masker.Mask("named-value,from-windows,"+slash), "[masked],[masked],[masked]")
	is.Equal(masker.Mask(odd+" "+url.QueryEscape(odd)), "[masked] [masked]")
	is.Equal(masker.Mask(fmt.Sprintf("%q", odd)), `"[masked]"`)
	is.Equal(masker.Mask(`"p\"ss w/ord\u00261"`), `"[masked]"`)
	const harmless = "not-secret true postgres /home/u/.ssh/id /srv/project"
	is.Equal(masker.Mask(harmless), harmless)
}

func TestPasswordsInURLs(t *testing.T) {
	is := is.New(t)
	password := random(seeded(), alnum, 6)
	for _, form := range []string{
		"postgres://app:%s@db.test:5432/app", "redis://:%s@cache.test", `{"url":"https://u:%s@a.test","to":"b@c.test"}`,
		"jdbc:postgresql://db.test/app?user=u&password=%s&ssl=true",
	} {
		is.Equal(mask(fmt.Sprintf(form, password)), fmt.Sprintf(form, "[masked]"))
	}
	is.Equal(mask("amqp://u:"+password+"@:x@mq.test"), "amqp://u:[masked]@mq.test")
}

func TestTokens(t *testing.T) {
	is := is.New(t)
	rng := seeded()
	const urlSafe = alnum + "-_"
	object := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	for range 200 {
		for _, token := range []string{
			"sk-proj-" + random(rng, urlSafe, 156), "sk-ant-api03-" + random(rng, urlSafe, 95), "sk-" + random(rng, "0123456789abcdef", 32),
			"ghp_" + random(rng, alnum, 36), "github_pat_" + random(rng, alnum, 22) + "_" + random(rng, alnum, 59),
			"glpat-" + random(rng, urlSafe, 20), "xoxb-1234567890-1234567890-" + random(rng, alnum, 24),
			"AKIA" + random(rng, alnum[:26]+"234567", 16), "AIza" + random(rng, urlSafe, 35), "sk_live_" + random(rng, alnum, 24),
			"npm_" + random(rng, alnum, 36), "hf_" + random(rng, alnum[:52], 34),
			object(`{"alg":"HS256"}`) + "." + object(`{"sub":"1"}`) + "." + random(rng, urlSafe, 43),
			object(`{"alg":"RS256","x5c":"`+random(rng, alnum, 400)+`"}`) + "." + object(`{"sub":"1"}`) + "." + random(rng, urlSafe, 342),
		} {
			for _, form := range []string{"%s", "KEY=%s\n", "Use %s.", `"a\n%s"`, "key%%3D%s&", "\x1b[1;31m%s\x1b[0m"} {
				is.Equal(mask(fmt.Sprintf(form, token)), fmt.Sprintf(form, "[masked]"))
			}
		}
	}
}

func TestPrivateKeys(t *testing.T) {
	small, err := ecdh.X25519().NewPrivateKey([]byte(random(seeded(), alnum, 32)))
	is.New(t).NoErr(err)
	der, err := x509.MarshalPKCS8PrivateKey(small)
	is.New(t).NoErr(err)
	keys := []string{armoured("RSA PRIVATE KEY", 1192), armoured("OPENSSH PRIVATE KEY", 399), armoured("PGP PRIVATE KEY BLOCK", 960),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))}
	prefixed := func(format string) func(string) string {
		return func(key string) string {
			var text strings.Builder
			for i, line := range strings.Split(strings.TrimSpace(key), "\n") {
				fmt.Fprintf(&text, format+"%s\n", i+1, line)
			}
			return text.String()
		}
	}
	for name, form := range map[string]func(string) string{
		"plain":    func(key string) string { return key },
		"CRLF":     strings.NewReplacer("\n", "\r\n").Replace,
		"one line": strings.NewReplacer("\n", " ").Replace,
		"JSON":     func(key string) string { quoted, _ := json.Marshal(key); return string(quoted) },
		"PHP JSON": strings.NewReplacer("\n", `\n`, "/", `\/`).Replace,
		"numbered": prefixed("%6d\t"),
		"searched": prefixed("deploy/certs/server.pem:%d:"),
		"diff":     strings.NewReplacer("\n", "\n-").Replace,
		"literals": strings.NewReplacer("\n", "\\n\" +\n\t\"").Replace,
		"headers":  strings.NewReplacer("KEY-----\n", "KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,"+strings.Repeat("0F", 16)+"\n\n").Replace,
	} {
		t.Run(name, func(t *testing.T) {
			is := is.New(t)
			for _, key := range keys {
				text := form(key)
				variants := []string{text}
				// Cut anywhere that leaves one end and at least a line of the body.
				first := strings.Index(text, "KEY") + 200
				for cut := first; cut < strings.LastIndex(text, "END ")-200; cut += 7 {
					variants = append(variants, text[:cut], text[cut:])
				}
				for _, variant := range variants {
					masked := mask("before\n\n" + variant + "\n\nafter")
					is.True(strings.HasPrefix(masked, "before\n\n") && strings.HasSuffix(masked, "\n\nafter"))
					is.Equal(mask(masked), masked)
					is.Equal(strings.Count(masked, "\n"), strings.Count(variant, "\n")+4)
					if piece := leaked(key, masked); piece != "" {
						t.Fatalf("%q is left in:\n%s", piece, masked)
					}
				}
			}
		})
	}
}

// leaked returns eight characters of the key's body that text still holds.
func leaked(key, text string) string {
	for line := range strings.Lines(key) {
		for i := 0; !strings.HasPrefix(line, "-") && i+8 < len(line); i++ {
			if strings.Contains(text, line[i:i+8]) {
				return line[i : i+8]
			}
		}
	}
	return ""
}

func TestCertificateBesideKeyIsKept(t *testing.T) {
	is := is.New(t)
	certificate := armoured("CERTIFICATE", 700)
	is.Equal(mask(certificate+armoured("PRIVATE KEY", 300)+certificate),
		certificate+"-----BEGIN PRIVATE KEY-----\n"+strings.Repeat("[masked]\n", 7)+"-----END PRIVATE KEY-----\n"+certificate)
}

func TestOrdinaryTextIsKept(t *testing.T) {
	is := is.New(t)
	texts := []string{
		`const header = "-----BEGIN PRIVATE KEY-----"; func TestParseRejectsAKeyWithoutAnyBodyAtAll() {}; const footer = "-----END PRIVATE KEY-----"`,
		"pip install sk-learn-compatible-estimator-for-python3 task-0123456789abcdef0123456789abcdef01",
		"npm_package_devDependencies_typescript_eslint_plugin ASIAN_LANGUAGE_SUPPORT hf_hub_download",
		"postgres://%s:%s@%s/db https://${USER}:${PASS}@host https://u:$DB_PASSWORD@host f'mysql://{u}:{p}@h' ftp://user:password@host",
		"ssh://git@github.com:22/a/b http://localhost:8080/@scope/pkg http://[::1]:80 ://",
		"commit 3c060387f4f261086f11d63e3493980e3c060387 " + armoured("PUBLIC KEY", 294),
	}
	for _, pattern := range []string{"*.go", "../../routing/*.go", "../../go.sum"} {
		paths, err := filepath.Glob(pattern)
		is.NoErr(err)
		is.True(len(paths) > 0)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				source, err := os.ReadFile(path)
				is.NoErr(err)
				texts = append(texts, string(source))
			}
		}
	}
	for _, text := range texts {
		is.Equal(mask(text), text)
	}
}

func FuzzMask(f *testing.F) {
	token := "ghp_" + random(seeded(), alnum, 36)
	f.Add("first-value" + token + " a://b:c@d?password=e")
	f.Add(armoured("PRIVATE KEY", 100) + armoured("CERTIFICATE", 60))
	masker := secret.NewMasker([]string{"TOKEN=first-value"}, nil)
	f.Fuzz(func(t *testing.T, text string) {
		is := is.New(t)
		masked := masker.Mask(text)
		is.True(!strings.Contains(masked, "first-value"))
		is.Equal(masker.Mask(masked), masked)
		is.Equal(strings.Count(masked, "\n"), strings.Count(text, "\n"))
	})
}

// The rate of each text should be the same at both sizes.
func BenchmarkMask(b *testing.B) {
	masker := secret.NewMasker([]string{"A_TOKEN=first-value", "B_KEY=second-value"}, nil)
	for _, unit := range []struct{ name, text string }{
		{"clean", "ok  \texample.test/project/server\t0.012s: all handlers answered as expected\n"},
		{"prefixes", "sk-eyJ-"}, {"schemes", "a://?password="}, {"armour", "-----BEGIN PRIVATE KEY-----\n" + alnum},
	} {
		for _, size := range []int{1 << 10, 1 << 18} {
			text := strings.Repeat(unit.text, size/len(unit.text))
			b.Run(fmt.Sprintf("%s/%dKiB", unit.name, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					masker.Mask(text)
				}
			})
		}
	}
}
