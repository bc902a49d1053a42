package crash_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/crash"
)

func read(output string, status int, signal string) crash.Ending {
	var tail crash.Tail
	for line := range strings.Lines(output) {
		tail.Add(strings.TrimSuffix(line, "\n"))
	}
	return crash.Read(tail.Lines(), status, signal)
}

func chatter(lines int) string {
	return strings.Repeat("INFO  2026-01-02 10:11:12,345 closing a thing\n", lines)
}

const (
	goNil = `panic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x20 pc=0x8d1f]

goroutine 12 [running]:
sync.(*Mutex).Lock(...)
	/usr/local/go/src/sync/mutex.go:46
example.com/kv/store.(*batch).commit(0xc000123, {0x1, 0x2})
	/src/store/batch.go:88 +0x1f
`
	goRefusal = `{"level":"panic","ts":"2026-01-02T10:11:12Z","msg":"cannot save the log","error":"no space left on device","stacktrace":"example.com/kv/wal…
panic: cannot save the log

goroutine 1 [running]:
go.uber.org/zap/zapcore.(*CheckedEntry).Write(0xc0, {0xc1, 0x1, 0x1})
	/mod/zap/entry.go:262 +0x3ec
go.uber.org/zap.(*Logger).Panic(0xc0?, {0x12?, 0x0?})
	/mod/zap/logger.go:285 +0x51
example.com/kv/wal.Save[...](0xc0)
	/src/wal/wal.go:12 +0x10
`
	pythonKey = `Traceback (most recent call last):
  File "/srv/app/main.py", line 9, in <module>
    serve()
  File "/srv/app/table.py", line 40, in lookup
    return rows[name]
  File "/usr/lib/python3.11/collections/__init__.py", line 1126, in __getitem__
    raise KeyError(key)
KeyError: 'k1'
`
	jvmCause = `Exception in thread "main" java.lang.RuntimeException: cannot replay
	at org.example.Server.main(Server.java:20)
Caused by: java.lang.NullPointerException: entry is null
	at java.base/java.util.Objects.requireNonNull(Objects.java:233)
	at org.example.log.Replayer.apply(Replayer.java:71)
	... 1 more
`
	startupFailed = "ERROR 2026-01-02 10:11:12,345 [shard 0] init - Startup failed: not enough replicas\n"
)

func TestEndings(t *testing.T) {
	bug := func(message, frame string) crash.Ending {
		return crash.Ending{Crashed: true, RuntimeError: true, Message: message, Frame: frame}
	}
	exception := func(e crash.Ending) crash.Ending {
		e.Exception = true
		return e
	}
	for _, c := range []struct {
		name, output string
		status       int
		signal       string
		want         crash.Ending
	}{
		{"a nil pointer in Go, before many goroutines", chatter(30) + goNil + strings.Repeat("goroutine 9 [select]:\nmain.idle()\n", 400), 2, "",
			bug("panic: runtime error: invalid memory address or nil pointer dereference", "store.batch.commit")},
		{"a closed channel", "panic: close of closed channel\n", 2, "", bug("panic: close of closed channel", "")},
		{"a refusal that only mentions a sync", "panic: cannot sync: disk full\n", 2, "", crash.Ending{Crashed: true, Message: "panic: cannot sync: disk full"}},
		{"a race on a map", "fatal error: concurrent map writes\n\ngoroutine 7 [running]:\nmain.put(...)\n", 2, "", bug("fatal error: concurrent map writes", "main.put")},
		{"a logger's panic, cut short", goRefusal, 2, "", crash.Ending{Crashed: true, Message: "cannot save the log: no space left on device", Frame: "wal.Save"}},
		{"a runtime error while a refusal unwinds", "panic: no space [recovered]\n\tpanic: runtime error: index out of range [3] with length 2\n", 2, "",
			bug("panic: runtime error: index out of range [3] with length 2", "")},
		{"Python", pythonKey, 1, "", exception(bug("KeyError: 'k1'", "table.lookup"))},
		{"Python, deep", strings.Replace(pythonKey, "    serve()\n", strings.Repeat("    serve()\n", 200), 1), 1, "", exception(bug("KeyError: 'k1'", "table.lookup"))},
		{"Python refusing", strings.Replace(pythonKey, "KeyError: 'k1'", "OSError: [Errno 28] No space left on device", 1), 1, "",
			crash.Ending{Crashed: true, Exception: true, Message: "OSError: [Errno 28] No space left on device", Frame: "table.lookup"}},
		{"an exception that the server survived", pythonKey + chatter(60), 1, "", crash.Ending{Message: "closing a thing"}},
		{"an exception before a clean exit", pythonKey, 0, "", crash.Ending{Message: "KeyError: 'k1'"}},
		{"an exception before SIGTERM took effect", jvmCause + "bye\n", 143, "", crash.Ending{Message: "bye"}},
		{"an exception that is the last word on SIGTERM", jvmCause, 143, "", exception(bug("java.lang.NullPointerException: entry is null", "Replayer.apply"))},
		{"one in a shutdown hook, while others go on", strings.Replace(jvmCause, `"main"`, `"db-shutdown"`, 1) + "bye\n", 143, "",
			exception(bug("java.lang.NullPointerException: entry is null", "Replayer.apply"))},
		{"a shutdown hook that is interrupted", "Exception in thread \"hook\" java.lang.InterruptedException\n", 143, "",
			crash.Ending{Message: `Exception in thread "hook" java.lang.InterruptedException`}},
		{"the JVM", jvmCause, 1, "", exception(bug("java.lang.NullPointerException: entry is null", "Replayer.apply"))},
		{"the JVM refusing", "2026-01-02 10:11:12,345 ERROR cannot load\njava.io.IOException: bad checksum\n\tat org.example.Snap.load(Snap.java:5)\n", 1, "",
			crash.Ending{Crashed: true, Exception: true, Message: "java.io.IOException: bad checksum", Frame: "Snap.load"}},
		{"Rust", "thread 'main' panicked at src/log.rs:10:5:\nindex out of bounds: the len is 3 but the index is 7\nnote: run with `RUST_BACKTRACE=1`\n", 101, "",
			bug("index out of bounds: the len is 3 but the index is 7", "log.rs")},
		{"older Rust refusing", "thread 'main' panicked at 'disk is full', src/wal.rs:3:9\n", 101, "", crash.Ending{Crashed: true, Message: "disk is full", Frame: "wal.rs"}},
		{"C++ throwing", "terminate called after throwing an instance of 'std::out_of_range'\n  what():  map::at\n", 0, "SIGABRT",
			bug("terminate called after throwing an instance of 'std::out_of_range': map::at", "")},
		{"C++ refusing", "terminate called after throwing an instance of 'std::runtime_error'\n  what():  bad checksum\n", 0, "SIGABRT",
			crash.Ending{Crashed: true, Message: "terminate called after throwing an instance of 'std::runtime_error': bad checksum"}},
		{"an assertion after a failed start", startupFailed + chatter(50) + "db: src/shard.hh:77: T& local(): Assertion `ready()' failed.\nAborting on shard 0.\n", 0, "SIGABRT",
			crash.Ending{Crashed: true, RuntimeError: true, Message: "Assertion `ready()' failed", Frame: "shard.hh", Refusal: "init - Startup failed: not enough replicas"}},
		{"a silent segmentation fault", "", 0, "SIGSEGV", bug("", "")},
		{"the same behind a shell", "", 139, "", bug("", "")},
		{"a failed start and a long shutdown", startupFailed + chatter(100), 1, "", crash.Ending{Message: "init - Startup failed: not enough replicas"}},
		{"an error before a short one", "2026/01/02 10:11:12 [ERROR] bind: address in use\n" + chatter(20), 1, "", crash.Ending{Message: "bind: address in use"}},
		{"logfmt", `time="2026-01-02T10:11:12Z" level=fatal msg="cannot open" err="bad magic"` + "\n", 1, "", crash.Ending{Message: "cannot open: bad magic"}},
		{"a usage text", "flag provided but not defined: -x\nUsage:\n" + strings.Repeat("  --on-error  what to do\n", 99), 2, "", crash.Ending{Message: "flag provided but not defined: -x"}},
	} {
		if got := read(c.output, c.status, c.signal); got != c.want {
			t.Errorf("%s:\n got %+v\nwant %+v", c.name, got, c.want)
		}
	}
}

func TestOnlyWhatNoProcessSurvivesIsFatal(t *testing.T) {
	for line, want := range map[string]bool{
		"panic: runtime error: index out of range [3] with length 2":                                                    true,
		"fatal error: concurrent map writes":                                                                            true,
		"db: src/shard.hh:77: T& local(): Assertion `ready()' failed.":                                                  true,
		"Segmentation fault (core dumped)":                                                                              true,
		"2026-01-02 10:11:12.345 UTC [9] LOG:  server process (PID 41) was terminated by signal 11: Segmentation fault": true,
		"2026-01-02 10:11:12.345 UTC [9] LOG:  server process (PID 41) was terminated by signal 9: Killed":              false,
		"panic: cannot sync: disk full":                                                                                 false,
		"2026/01/02 10:11:12 http: panic serving 10.0.0.1:5: runtime error: invalid memory address":                     false,
		"WARN Assertion of the token failed, trying again":                                                              false,
		"Traceback (most recent call last):":                                                                            false,
	} {
		if crash.Fatal(line) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func FuzzTail(f *testing.F) {
	for _, output := range []string{goNil, goRefusal, pythonKey, jvmCause, startupFailed, "thread 'a' panicked at b.rs:1:1:"} {
		f.Add(output, 1)
	}
	f.Fuzz(func(t *testing.T, output string, status int) {
		end := read(output, status, "")
		if end.RuntimeError && !end.Crashed || !end.Crashed && fmt.Sprint(end.Frame, end.Refusal) != "" {
			t.Errorf("%+v contradicts itself", end)
		}
	})
}
