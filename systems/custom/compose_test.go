package custom

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
)

// composeFolder writes docker-compose.yml and its neighbours, which are given as names and contents in turn.
func composeFolder(t testing.TB, content string, neighbours ...string) (path string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "My Shop")
	files := append(neighbours, "docker-compose.yml", content)
	for pair := range slices.Chunk(files, 2) {
		path = filepath.Join(dir, pair[0])
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		expect.NoError(t, os.WriteFile(path, []byte(pair[1]), 0o600))
	}
	return path
}

// launch returns what a role's first node starts with, in an image.
func launch(t *testing.T, system systems.System, kind string, image cluster.Image) (systems.Adapter, systems.Setup) {
	t.Helper()
	a, err := system.Configure(systems.Config{})
	expect.NoError(t, err)
	images := map[string]cluster.Image{}
	for _, k := range system.Kinds {
		images[k] = image
	}
	expect.NoError(t, a.(systems.Containerized).UseImages(images))
	setup, err := a.Launch(systems.Launch{Self: history.Identity{Node: "n1", Name: "n1", Kind: kind}})
	expect.NoError(t, err)
	return a, setup
}

const shop = `version: "3.8"
x-common: &common
  restart: always
  ulimits: {nofile: 9000}
services:
  web:
    <<: *common
    build: .
    scale: 2
    depends_on: {Leader: {condition: service_healthy}}
    links: ["Leader:primary"]
    ports: ["80:80"]
  Leader:
    <<: *common
    image: db:${TAG}
    hostname: db1
    user: "999"
    working_dir: /work
    command: serve --motto "" --requirepass hunter22 $NOT_SET_ANYWHERE
    env_file: db.env
    environment: {MODE: LOCAL_QUORUM, PRICE: $$5}
    healthcheck: {test: ping || exit 1, start_period: 90s, interval: 5s, timeout: 7s}
    volumes: [data:/var/lib/db, ./conf:/etc/db:ro, ./init.sql:/init.sql, ./absent:/cache]
    configs: [{source: greeting, target: /etc/motd}]
    secrets: [key]
  debug:
    image: debugger
    privileged: true
    profiles: [debug]
volumes: {data: {}}
configs: {greeting: {content: hello}}
secrets: {key: {file: ./key.txt}}
`

var shopFiles = []string{".env", "TAG=7", "db.env", "MODE=ONE\nDB_PASSWORD=swordfish", "conf/a/b.conf", "b", "init.sql", "select 1", "key.txt", "opensesame\n"}

func TestAComposeFileIsReadAsComposeReadsIt(t *testing.T) {
	system, err := Load(composeFolder(t, shop, shopFiles...))
	expect.NoError(t, err)
	web, db := system.Role("web"), system.Role("leader-service")
	a, setup := launch(t, system, db.Kind, cluster.Image{Entrypoint: []string{"entry.sh"}, Command: []string{"unused"}, User: "db"})
	var files, volumes []string
	for _, f := range setup.Files {
		files = append(files, f.Path+"="+string(f.Data))
	}
	for _, v := range db.Image.Volumes {
		volumes = append(volumes, fmt.Sprint(v.Path, " ", v.Name, " ", v.Empty))
	}
	server := setup.Processes[0]
	for what, c := range map[string][2]any{
		"the roles":          {fmt.Sprint(system.Kinds, system.Nodes, system.Fixed), "[web leader-service] map[leader-service:1 web:2] true"},
		"the images":         {fmt.Sprint(web.Image.Built, " ", db.Image.Name, " ", db.Image.Hostname), "[myshop-web myshop_web] db:7 db1"},
		"what web waits for": {fmt.Sprint(web.After[0].Kind, " ", web.After[0].Serving, web.Restarts), "leader-service true true"},
		"the command":        {fmt.Sprintf("%s %q as %s in %s", server.Path, server.Args, server.User, server.Dir), `entry.sh ["serve" "--motto" "" "--requirepass" "hunter22"] as 999 in /work`},
		"the environment":    {fmt.Sprint(server.Env), "[DB_PASSWORD=swordfish MODE=LOCAL_QUORUM PRICE=$5]"},
		"the files":          {fmt.Sprintf("%q", files), `["/etc/db/a/b.conf=b" "/init.sql=select 1" "/etc/motd=hello" "/run/secrets/key=opensesame\n"]`},
		"the volumes":        {fmt.Sprintf("%q", volumes), `["/var/lib/db var-lib-db false" "/etc/db  true" "/cache cache true"]`},
		"the names":          {fmt.Sprint(a.(systems.Named).NamesOf(history.Identity{Node: "n3", Name: "n3", Kind: db.Kind}, 1)), "[db1 Leader Leader.myshop_default primary n3 myshop-Leader-1 myshop_Leader_1]"},
		"the secrets":        {fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(a.(systems.Confidential).Secrets())))), "[hunter22 opensesame swordfish]"},
		"the timing":         {fmt.Sprint(a.Rules().Deadline, system.Pace.Request), fmt.Sprint(105*time.Second, 7*time.Second)},
		"the limits": {strings.Join(a.(systems.Limited).Limits(), "; "), "with no health check, web counted as serving whenever it ran; " +
			`as under Compose, these variables are not set and so are empty: NOT_SET_ANYWHERE; the run left out what has "profiles": debug; "ulimits" of web and Leader is not applied`},
	} {
		if c[0] != c[1] {
			t.Errorf("%s:\n got %s\nwant %s", what, c[0], c[1])
		}
	}
}

func TestTheImageFillsInWhatAServiceLeavesOut(t *testing.T) {
	image := cluster.Image{Entrypoint: []string{"entry"}, Command: []string{"usual"}, User: "db", Dir: "/srv", Health: []string{"CMD", "ping"}}
	for keys, want := range map[string]string{
		"":                               "entry [usual] db /srv false",
		", command: [own]":               "entry [own] db /srv false",
		", entrypoint: [own]":            "own [] db /srv false",
		", entrypoint: [], command: ls":  "ls [] db /srv false",
		", healthcheck: {disable: true}": "entry [usual] db /srv true",
	} {
		system, err := Load(composeFolder(t, "services: {a: {image: x"+keys+"}}"))
		expect.NoError(t, err)
		_, setup := launch(t, system, "a", image)
		p := setup.Processes[0]
		if got := fmt.Sprintf("%s %v %s %s %t", p.Path, p.Args, p.User, p.Dir, setup.Unchecked); got != want {
			t.Errorf("with %q: got %s, want %s", keys, got, want)
		}
	}
}

func TestWhatARunCannotKeepInsideIsRefusedByLine(t *testing.T) {
	const head = "services:\n  b: {image: x, volumes: [shared:/s], networks: {net: {ipv4_address: 192.0.2.7}}}\n  a:\n    image: x\n    "
	const tail = "\nvolumes: {shared: {}}\nnetworks: {net: {}}\n"
	for line, want := range map[string]string{
		"network_mode: host": "is not a node of the run's network",
		"privileged: true":   "is privileged",
		"volumes: [/var/run/docker.sock:/run/docker.sock]": "through the socket",
		"volumes: [/etc:/host]":                            "only from the folder of this file",
		"volumes: [../up:/up]":                             "only from the folder of this file",
		"volumes: [shared:/s]":                             `shares the volume "shared" with b`,
		"pid: host":                                        "shares processes",
		"cap_add: [SYS_ADMIN]":                             "the capability SYS_ADMIN",
		"extra_hosts: [db:192.0.2.1]":                      "outside the run's network",
		"environment: {DB: host.docker.internal}":          "outside the run's network",
		"command: join 192.0.2.7:7000":                     "fixed address of b",
		"cgroup_parent: mine":                              `cannot give a its "cgroup_parent"`,
		"extends: {file: other.yml, service: a}":           "another file is not followed",
		"env_file: absent.env":                             "absent.env does not exist",
		"user: ${WHO:?say who}":                            "say who",
		"scale: many":                                      "many",

		"depends_on: {b: {condition: service_completed_successfully}}": "b is a job that ends",
	} {
		_, err := Load(composeFolder(t, head+line+tail))
		if err == nil || !strings.Contains(err.Error(), "docker-compose.yml:5: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 5 and %q", line, err, want)
		}
	}
	_, err := Load(composeFolder(t, head+"privileged: true"+tail+"x-sunder: {omit: [a]}"))
	expect.NoError(t, err)
}

func TestTheExtensionAddsToTheServices(t *testing.T) {
	const services = "services: {proxy: {image: p}, db1: {image: x}, db2: {image: x}}\n"
	const block = "x-sunder:\n  views: {ask: 'GET :80/$$all', roles: [db1, db2], members: '*', name: .}\n  register: {read: 'GET :80/k', write: 'PUT :80/k'}\n"
	for name, path := range map[string]string{
		"in the file": composeFolder(t, services+block),
		"beside it":   composeFolder(t, "include: [other.yml]\n"+block, "other.yml", services),
	} {
		d, err := load(path)
		expect.NoError(t, err)
		system := d.system()
		if got := fmt.Sprint(system.Groups(), system.Role("proxy").TakesClients, d.Views[0].Ask.source); got != "[{services [db1 db2]}] falseGET :80/$all" {
			t.Errorf("%s: got %s", name, got)
		}
	}
	_, err := Load(composeFolder(t, services+strings.Replace(block, "db2]", "db3]", 1)))
	if err == nil || !strings.Contains(err.Error(), `:3: unknown role "db3"`) {
		t.Errorf("got %v", err)
	}
}

func TestWhatARunDoesNotFollowIsSaid(t *testing.T) {
	const services = "services: {a: {image: x, tmpfs: /data}, b: {image: x, volumes: [{type: tmpfs, target: /data}]}}\n"
	d, err := load(composeFolder(t, services, "docker-compose.override.yml", "services: {a: {image: y}}"))
	expect.NoError(t, err)
	if got := d.project.Limits; len(got) != 2 || !strings.HasPrefix(got[0], "docker-compose.override.yml is not applied") || got[1] != `"tmpfs" of a and b is not applied` {
		t.Errorf("the limits are %q", got)
	}
	_, err = load(composeFolder(t, services+"x-sunder: {serve: 'GET :80/${WHERE}'}"))
	if err == nil || !strings.Contains(err.Error(), ":2: ") || !strings.Contains(err.Error(), "variables are not filled in") {
		t.Errorf("got %v", err)
	}
	_, err = load(composeFolder(t, services+"x-sunder: {serve: 'GET :80/$${WHERE}'}"))
	expect.NoError(t, err)
}

func TestADriversVariablesNameNoNode(t *testing.T) {
	for variable, refused := range map[string]bool{"{{.Set.mode}}": false, "{{.Address}}": true, "{{range .Members}}{{.Name}}{{end}}": true} {
		_, err := load(composeFolder(t, "services: {a: {image: x}}\nx-sunder:\n  settings: {mode: {default: fast}}\n  set: {add: driver, read: driver}\n"+
			"  driver: {run: [sh], ports: [80], env: ['X="+variable+"']}"))
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), ":5: a driver's variables may use only .Set") {
			t.Errorf("%s: got %v", variable, err)
		}
	}
}

func TestAComposeFileDecidesTheSizeOfItsCluster(t *testing.T) {
	system, err := Load(composeFolder(t, "services: {a: {image: x}, b: {image: x, scale: 2}}"))
	expect.NoError(t, err)
	_, err = system.Configure(systems.Config{Voters: 3})
	expect.NoError(t, err)
	_, err = system.Configure(systems.Config{Voters: 4})
	if err == nil || !strings.Contains(err.Error(), "has 3 nodes, not 4") {
		t.Errorf("got %v", err)
	}
}

func TestAVariableIsASecretWhereverTheFilePutsIt(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "from-the-shell")
	d, err := load(composeFolder(t, "services: {a: {build: ., command: 'cli -a ${DB_PASS} -t ${SHOP_TOKEN}', environment: {MYSQL_PWD: in-the-file}}}",
		".env", "DB_PASS=from-dot-env\nCOMPOSE_PROJECT_NAME=store"))
	expect.NoError(t, err)
	got := fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(d.secrets(nil)))), d.withheld, d.project.Services[0].Image.Built)
	if want := "[from-dot-env from-the-shell in-the-file] [.env] [store-a store_a]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheStarterForAComposeFileLoads(t *testing.T) {
	from := composeFolder(t, shop, shopFiles...)
	starter, err := StarterFor(from)
	expect.NoError(t, err)
	for _, text := range []string{starter, strings.NewReplacer("  # views", "  views", "  #   ", "    ", "  # register", "  register", "PORT", "80").Replace(starter)} {
		path := filepath.Join(filepath.Dir(from), "sunder.yaml")
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err = Load(path)
		expect.NoError(t, err)
	}
}

func TestARunFolderHoldsTheMountedFilesButNoSecret(t *testing.T) {
	path := composeFolder(t, shop, shopFiles...)
	system, err := Load(path)
	expect.NoError(t, err)
	saved := t.TempDir()
	name, err := system.Save(saved)
	expect.NoError(t, err)
	for file, want := range map[string]bool{".env": true, "conf/a/b.conf": true, "db.env": false, "key.txt": false} {
		if _, err := os.Stat(filepath.Join(saved, file)); (err == nil) != want {
			t.Errorf("%s: %v", file, err)
		}
	}
	expect.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(path), "conf")))
	if again, err := Load(filepath.Join(saved, name)); err != nil || again.Digest != system.Digest {
		t.Errorf("the copy describes something else (%v)", err)
	}
	portable, err := Pack(path, "")
	expect.NoError(t, err)
	if err := portable.Check(""); err == nil || !strings.Contains(err.Error(), "db.env, which holds a secret") {
		t.Errorf("the export is checked with %v", err)
	}
}

func FuzzComposeFile(f *testing.F) {
	f.Add(shop)
	f.Add("services: {a: {extends: b}, b: {image: x}}\nx-sunder: {roles: [{name: a, clients: false}]}")
	f.Fuzz(func(t *testing.T, content string) {
		_, err := Load(composeFolder(t, content, shopFiles...))
		if err != nil && !errors.As(err, new(*yamlfile.Error)) {
			t.Errorf("the error names no place: %v", err)
		}
	})
}
