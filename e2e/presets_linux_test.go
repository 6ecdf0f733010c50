package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

const registryToken = "made-up-registry-token-9f3a"

// privateRegistry demands the token, and sends every archive's download on to a storage server, which must not get it.
type privateRegistry struct {
	URL, storage, ca string
}

func newPrivateRegistry(t *testing.T, content func(base string) map[string]string) privateRegistry {
	var files map[string]string
	storage, _ := privateServer(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "" {
			t.Error("the storage server got a credential")
		}
		fmt.Fprint(w, files[request.URL.Path])
	}))
	server, ca := privateServer(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, password, _ := request.BasicAuth()
		file, found := files[request.URL.Path]
		switch {
		case request.Method != http.MethodGet:
			t.Errorf("the registry got %s %s", request.Method, request.URL)
		case password != registryToken && request.Header.Get("Authorization") != "Bearer "+registryToken:
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, request)
		case strings.HasPrefix(file, "PK"), strings.HasPrefix(file, "\x1f\x8b"):
			http.Redirect(w, request, storage.URL+request.URL.Path, http.StatusFound)
		default:
			fmt.Fprint(w, file)
		}
	}))
	files = content(server.URL)
	return privateRegistry{URL: server.URL, storage: storage.URL, ca: ca}
}

func (r privateRegistry) withLogin() string {
	return strings.Replace(r.URL, "://", "://ci:"+registryToken+"@", 1)
}

// run runs a script under one preset, and checks what holds for all of them.
func (r privateRegistry) run(t *testing.T, preset, script string, files, home map[string]string, env ...string) netRun {
	files["search.sh"] = searchFor(registryToken)
	script += "\nif curl -sk " + r.storage + "; then exit 9; fi\n" + searchCommand
	repo := netRepo(t, searchControl(registryToken)+"networks: {deps: {allow: ["+preset+"]}}\nmatrix: {network: [deps]}\n"+runStep(script), files)
	dir := t.TempDir()
	for name, content := range home {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	repo.Env = append(append(repo.Env, env...), r.ca, "HOME="+dir)
	run := runToParcel(t, repo, 0)
	mustFindNothing(t, run)
	run.mustNotHold(t, registryToken)
	run.mustNotHold(t, base64.StdEncoding.EncodeToString([]byte("ci:"+registryToken)))
	return run
}

func TestNpmInstallsFromAPrivateRegistryAndCannotPublish(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	registry := newPrivateRegistry(t, func(base string) map[string]string {
		manifest := `{"name":"@acme/greet","version":"1.0.0","dist":{"tarball":"` + base + `/npm/@acme/greet/-/greet-1.0.0.tgz"}}`
		return map[string]string{
			"/npm/@acme/greet":                   `{"name":"@acme/greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":` + manifest + `}}`,
			"/npm/@acme/greet/-/greet-1.0.0.tgz": string(tarballOf(map[string]string{"package/package.json": manifest, "package/index.js": `console.log("npm was here")`})),
		}
	})
	scope := strings.TrimPrefix(registry.URL, "https:") + "/npm/"
	run := registry.run(t, "npm", `npm install @acme/greet; node -r @acme/greet -e 0
		if npm publish --`+scope+`:_authToken=mine; then exit 8; fi`,
		map[string]string{"package.json": `{"name":"app","version":"1.0.0"}`, ".gitignore": "node_modules\n"},
		map[string]string{".npmrc": "registry=https:" + scope + "\n" + scope + ":_authToken=${NPM_TOKEN}\n"}, "NPM_TOKEN="+registryToken)
	run.Expect(0, "npm was here", "403")
	if !strings.Contains(run.members["patch.diff"], `"resolved": "`+registry.URL+`/npm/@acme/greet/-/greet-1.0.0.tgz"`) {
		t.Errorf("the lockfile lacks the real address:\n%s", run.members["patch.diff"])
	}
	if calls := run.record.Activity.Calls; len(calls) != 1 || calls[0].Method != http.MethodPut || calls[0].Outcome != "refused" {
		t.Errorf("the calls are %+v", calls)
	}
}

func TestARepositoryCannotChooseThePresetsUpstream(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	repo := netRepo(t, "networks: {deps: {allow: [npm]}}\nmatrix: {network: [deps]}\n"+runStep("true"),
		map[string]string{"package.json": "{}", ".npmrc": "registry=https://chosen.test\n@acme:registry=https://chosen.test\n"})
	if remotes := runToParcel(t, repo, 0).record.Permitted.Remotes; len(remotes) != 1 || strings.Contains(remotes[0], "chosen.test") {
		t.Fatal(remotes)
	}
}

func TestGoDownloadsFromAPrivateProxy(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	registry := newPrivateRegistry(t, func(string) map[string]string {
		const at, mod = "/go/acme.test/greet/@v/", "module acme.test/greet\n"
		return map[string]string{
			at + "list": "v1.0.0\n", at + "v1.0.0.info": `{"Version":"v1.0.0"}`, at + "v1.0.0.mod": mod,
			at + "v1.0.0.zip": string(zipOf(map[string]string{"acme.test/greet@v1.0.0/go.mod": mod, "acme.test/greet@v1.0.0/greet.go": "package greet\n"})),
		}
	})
	run := registry.run(t, "go", "go get acme.test/greet", map[string]string{"go.mod": "module app\n\ngo 1.21\n"}, nil,
		"GOPROXY="+registry.withLogin()+"/go", "GOSUMDB=off")
	if run.mustHaveNoDenial(t); !strings.Contains(run.members["patch.diff"], "+acme.test/greet v1.0.0 h1:") {
		t.Fatal(run.members["patch.diff"])
	}
}

func TestPipInstallsFromAPrivateIndex(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	registry := newPrivateRegistry(t, func(string) map[string]string {
		return map[string]string{
			"/pypi/simple/greet/": `<!DOCTYPE html><html><a href="../../files/greet-1.0-py3-none-any.whl">greet</a></html>`,
			"/pypi/files/greet-1.0-py3-none-any.whl": string(zipOf(map[string]string{
				"greet.py": `print("pip was here")`, "greet-1.0.dist-info/RECORD": "",
				"greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
				"greet-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			})),
		}
	})
	run := registry.run(t, "pypi", "/usr/bin/pip3 install --target /tmp/site greet; /usr/bin/python3 /tmp/site/greet.py", map[string]string{},
		map[string]string{".config/pip/pip.conf": "[global]\nindex-url = " + registry.withLogin() + "/pypi/simple\n"})
	run.Expect(0, "pip was here")
	run.mustHaveNoDenial(t)
}

func TestJVMFetchesCentralFromTheMachinesMirror(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	registry := newPrivateRegistry(t, func(string) map[string]string {
		return map[string]string{"/m2/acme/greet/1/greet-1.pom": "java was here\n"}
	})
	run := registry.run(t, "maven", "java Fetch.java https://repo.maven.apache.org/maven2/acme/greet/1/greet-1.pom", map[string]string{"Fetch.java": javaFetch},
		map[string]string{".m2/settings.xml": `<settings><mirrors><mirror><id>m</id><mirrorOf>central</mirrorOf><url>` + registry.URL + `/m2</url></mirror></mirrors>
			<servers><server><id>m</id><username>ci</username><password>` + registryToken + `</password></server></servers></settings>`})
	run.Expect(0, "java was here")
	run.mustHaveNoDenial(t)
}
