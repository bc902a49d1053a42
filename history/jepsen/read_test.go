package jepsen

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/sunder-harness/sunder/internal/history/runlog"
)

// dump spells all that a history holds, but for lines and times.
func dump(h *History) string {
	var s strings.Builder
	for op := range h.Ops() {
		f, _ := h.Name(op.F)
		fmt.Fprintf(&s, "%d-%d p%d %s %s %s %s\n", op.Call.Position, op.Return.Position, op.Process, f, h.Text(op.In), op.Outcome(), h.Text(op.Out))
	}
	return s.String()
}

func readString(text string) (*History, error) {
	return Read(context.Background(), strings.NewReader(text), math.MaxInt64)
}

const sameHistory = `0-2 p0 write 1 ok 1
1-3 p1 cas [1 -2] unknown nil
4-5 p0 read nil fail nil
6-0 p2 read nil unknown nil
`

var spellingsOfOneHistory = []struct {
	name   string
	format Format
	text   string
}{
	{"a map to a line", EDN, `{:type :invoke, :f :write, :value 1, :process 0, :time 5}
{:process 1 :value [1 -2] :f :cas :type :invoke :time 3}
{:type :info, :f :start, :process :nemesis, :value {"n1" #{"n2"}}}
{:type :ok, :f :write, :value 1, :process 0}
{:type :info, :f :cas, :value :timed-out, :process 1, :exception #error {:via [{:at [a.B <init> "B.java ]}" 3]}]}}
{:type :invoke, :f :read, :process 0}
{:type :fail, :f :read, :value 0, :process 0, :error [\] \newline ##Inf #"\d\"" #'a/b 1/2 #inst "2020"]}
{:type :invoke, :f :read, :value nil, :process 2}
`},
	{"a list of records", EDN, `; {:type :ok}
(#jepsen.history.Op{:type :invoke, :f :write,
   :value +1N, :process 0} ; ]
 #_{:type :ok} #_ #_ 1 2
 {:type :invoke, :f :cas, :value (1 #_9 -2), :process 1}{:type :ok, :f :write, :value 1, :process 0}
 {:type :info, :f :cas, :process 1, [1] 2, "x" 3}
 {:type :invoke, :f :read, :process 0},
 {:type :fail, :f :read, :process 0}
 {:type :invoke, :f :read, :process 2})
`},
	{"an array", JSON, `[{"type":"invoke","f":"write","value":1,"process":0},
{"type":"invoke","f":"cas","value":[1, -2],"process":1},
{"type":"info","f":"start","value":{"a":[true,1.5e3,"\"]"]},"process":"nemesis"},
{ "type" : "ok", "f" : "write", "value" : 1, "process" : 0 },
{"type":"info","f":"cas","process":1},{"type":"invoke","f":"read","value":null,"process":0},
{"type":"fail","f":"read","process":0},
{"type":"invoke","f":"read","process":2}]
`},
	{"history.txt", Text, "0\t:invoke\t:write\t1\n1 :invoke  :cas [1 -2]\n:nemesis\t:info\t:start\t\"Cut off {\n0\t:ok\t:write\t1\n" +
		"1\t:info\t:cas\t[1 -2]\ttimed out ]\" in jepsen.util: 9 :ok\n0\t:invoke\t:read\tnil\n0\t:fail\t:read\t:timed-out\n2\t:invoke\t:read\tnil\n"},
	{"errors of several lines", Text, "0 :invoke :write 1\n1 :invoke :cas [1 -2]\n:nemesis :info :start cut\nn1 from n2\n0 :ok :write 1 after a retry\n  of 2 s\n" +
		"1 :info :cas [1 -2] ERROR: lost\n  Detail: {[\n\tat a.B(B.java:3)\n0 :invoke :read nil\n0 :fail :read nil no\n3 nodes are down\n2 :invoke :read nil\n"},
	{"a string for the first key", EDN, `{"node" :n1, "x" 3, :type :invoke, :f :write, :value 1, :process 0}
{:type :invoke, :f :cas, :value [1 -2], :process 1} {:type :ok, :f :write, :value 1, :process 0} {:type :info, :f :cas, :process 1}
{:type :invoke, :f :read, :process 0} {:type :fail, :f :read, :process 0} {:type :invoke, :f :read, :process 2}
`},
	{"format for the first key", JSON, `{"format":1,"f":"write","value":1,"process":0,"type":"invoke"}
{"type":"invoke","f":"cas","value":[1,-2],"process":1} {"type":"ok","f":"write","value":1,"process":0} {"type":"info","f":"cas","process":1}
{"type":"invoke","f":"read","process":0} {"type":"fail","f":"read","process":0} {"type":"invoke","f":"read","process":2}
`},
	{"jepsen.log", Log, `[main] lein test jepsen.etcd-test
7 :ok :read 7
INFO  jepsen.core - Worker 0 starting
INFO  jepsen.util - 0	:invoke	:write	1
2019-01-02 03:04:05,678{GMT}	INFO	[jepsen worker 1] jepsen.util: 1	:invoke	:cas	[1 -2]
INFO  jepsen.util - :nemesis	:info	:start	nil
INFO  jepsen.util - 3 nodes are up
INFO [2021-01-02 03:04:05,678] jepsen worker 0 - jepsen.print: 0	:ok	:write	1
INFO [2021-01-02 03:04:05,678] jepsen worker 0 - jepsen.util 1	:info	:cas	:timed-out
	at clojure.lang.AFn.run(AFn.java:22)
INFO  jepsen.util - 0	:invoke	:read	nil
INFO  jepsen.util - 0	:fail	:read	nil
INFO  jepsen.util - 2	:invoke	:read	nil
0	:invoke	:write	1
`},
}

func gzipped(t testing.TB, text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := io.WriteString(w, text)
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestEverySpellingReadsTheSame(t *testing.T) {
	utf16 := func(text string, order unicode.Endianness, bom unicode.BOMPolicy) string {
		s, err := unicode.UTF16(order, bom).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for _, c := range spellingsOfOneHistory {
		for disguise, text := range map[string]string{
			"plain":              c.text,
			"no last line break": strings.TrimSpace(c.text),
			"BOM and CRLF":       "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n"),
			"bare CR":            strings.ReplaceAll(c.text, "\n", "\r"),
			"blank lines":        "\n \n" + strings.ReplaceAll(c.text, "\n", "\n\t\n"),
			"gzip":               gzipped(t, "\ufeff"+c.text),
			"UTF-16":             utf16(c.text, unicode.LittleEndian, unicode.UseBOM),
			"UTF-16BE, no BOM":   gzipped(t, utf16(c.text, unicode.BigEndian, unicode.IgnoreBOM)),
		} {
			// Each size of window cuts the text in other places.
			for window := 1; window < 300; window++ {
				h, err := read(t.Context(), iotest.HalfReader(strings.NewReader(text)), math.MaxInt64, window)
				if err != nil {
					t.Fatalf("%s, %s, window %d: %v", c.name, disguise, window, err)
				}
				if got := dump(h); got != sameHistory || h.Format != c.format {
					t.Fatalf("%s, %s, window %d: read as %s:\n%s", c.name, disguise, window, h.Format, got)
				}
			}
		}
	}
}

const invoke = "{:type :invoke, :f :read, :process 0}\n"

var malformed = []struct{ text, want string }{
	{"", "line 1: the history is empty"},
	{"\n; nothing\n", "the history is empty"},
	{"\nhello\n", `line 2: "hello" is not an operation`},
	{"\x89PNG\x1b[0m", "line 1: \"\ufffdPNG\ufffd[0m\" is not an operation"},
	{"\n{:type :ok, :f :read, :process 0}", "line 2: a completion with no invocation"},
	{invoke + invoke, "line 2: process 0 invokes an operation while its :read of line 1 is still open"},
	{invoke + "{:type :ok, :f :write, :process 0}", "line 2: process 0 completes a :write, but invoked a :read on line 1"},
	{invoke + "{:type :ok, :f :read, :process 0, :key 1}", "line 2: process 0 completes on key 1"},
	{invoke + "{:type :done, :f :read, :process 0}", "line 2: the type must be"},
	{invoke + "{:f :read, :process 0}", "line 2: the operation has no type"},
	{invoke + "{:type :ok, :f :read}", "line 2: the operation has no process"},
	{invoke + "{:type :ok, :process 0}", "line 2: the operation has no f"},
	{"{:type :invoke, :f 3, :process 0}", "line 1: f must be a keyword or a string"},
	{"{:type :invoke, :f :read, :process 99999999999}", "line 1: the process number"},
	{`{"type":"invoke","f":"read","process":1.0}`, "line 1: the process 1.0 is not a client's number"},
	{`{"type":"invoke","f":"read","process": "1"}`, `line 1: the process "1" is not a client's number`},
	{strings.ReplaceAll(invoke+invoke, "\n", "\r"), "line 2: process 0 invokes"},
	{strings.ReplaceAll(invoke+invoke, "\n", "\r\n"), "line 2: process 0 invokes"},
	{invoke + "{:type :ok, :type :fail}", "line 2: the operation has its type twice"},
	{invoke + "{:type :ok, :f :read, :process 0, :value}", `line 2: found "}" where a value belongs`},
	{invoke + "{:type :ok, :f :read, :process 0,\n :value 1", "line 2: this { is never closed"},
	{invoke + "{:type :ok, :value \"a\n\n}", `line 2: this " is never closed`},
	{invoke + "{:value [1 2}}", `line 2: found "}" where a value belongs`},
	{invoke + "{:value {1}}", "line 2: a key of this map has no value"},
	{invoke + "42", `line 2: found "4" where the { of an operation belongs`},
	{"[" + invoke, "line 2: the history ends without its closing ]"},
	{"[" + invoke + "]\n" + invoke, "line 3: text follows the end of the history"},
	{"{:error " + strings.Repeat("[", 1000), "line 1: values are nested more than 100 deep"},
	{"{:value " + strings.Repeat("#a ", 1000), "nested more than 100 deep"},
	{strings.Repeat("#_", 1000), "nested more than 100 deep"},
	{strings.Repeat("[", 1000), "nested more than 100 deep"},
	{`[{"type":"invoke" "f":"read"}]`, `line 1: found "\"" where ',' belongs`},
	{`[{"type":"invoke","f":"read","process":0},]`, `found "]" where a value belongs`},
	{`{"type":"invoke","f":"read","process":0,"value":nope}`, "line 1: nope is not a JSON value"},
	{"0 :invoke :read nil\n0 :ok :read\n", "line 2: the text ends where a value belongs"},
	{"0 :invoke :read nil\n0 :o\n", "line 2: the type must be"},
	{"0 :invoke :read nil\n0 :done :read 1", "line 2: the type must be"},
	{"0 :invoke :read nil\n1 :ok :read 1", "line 2: a completion with no invocation"},
	{"0 :invoke :read nil\n0 :info :read nil lost\n1 invoke :read nil\n", `line 3: "1 invoke :read nil" is not an operation`},
	{"0 :invoke :read nil\n0 :info :read nil lost\np1 :invoke :read nil\n", `line 3: "p1 :invoke :read nil" is not an operation`},
	{invoke + "{:type :ok, :f :read\n", "line 2: this { is never closed"},
	{strings.TrimSpace(invoke) + `{:error "a} {:type :ok}`, `line 1: this " is never closed`},
	{"JEPSEN\x00\x00\x00\x01\x00\xff", "check the history.edn"},
	{"0 :invoke :read nil\nwhat\n0 :ok :read 1", `line 2: "what" is not an operation`},
	{"x\nINFO jepsen.util - 0 :invoke :cas [1\nx", "line 2: this [ is never closed"},
}

func TestMalformedInputNamesLineAndCause(t *testing.T) {
	for _, c := range malformed {
		_, err := readString(c.text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestDamagedGzipIsRefused(t *testing.T) {
	whole := gzipped(t, spellingsOfOneHistory[0].text)
	for _, text := range []string{whole[:5], whole[:len(whole)/2], whole[:len(whole)-1], whole[:len(whole)-8] + "12345678"} {
		if _, err := readString(text); err == nil {
			t.Errorf("%d of %d bytes were read as a history", len(text), len(whole))
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	for _, start := range []string{`{:error "`, "0 :invoke :write "} {
		_, err := Read(t.Context(), io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat("x", 4096)}), math.MaxInt64)
		if err == nil || err.Error() != "line 1: a line or an operation is longer than 64 MiB" {
			t.Errorf("after %s: got %v", start, err)
		}
	}
	ops := &endless{text: invoke + "{:type :ok, :f :read, :process 0}\n"}
	if _, err := Read(t.Context(), ops, 1<<20); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, ops, math.MaxInt64); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestOneOperationStaysWithinTheMemory(t *testing.T) {
	const memory = 4 << 20
	for start, line := range map[string]int{invoke + "{:value [": 2, "0 :invoke :read nil\n\n0 :ok :read [": 3} {
		input := &io.LimitedReader{R: &endless{text: strings.Repeat("1234567 ", 512)}, N: 60 << 20}
		_, err := Read(t.Context(), io.MultiReader(strings.NewReader(start), input), memory)
		if want := fmt.Sprintf("the operation on line %d is longer than 1 MiB", line); !errors.Is(err, ErrTooLarge) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("after %q: got %v", start, err)
		}
		if taken := 60<<20 - input.N; taken > memory/2 {
			t.Errorf("after %q: %d bytes were read before the refusal", start, taken)
		}
	}
	var distinct strings.Builder
	for i := range 100000 {
		fmt.Fprintf(&distinct, ":%d ", i)
	}
	for _, text := range []string{"{:value [" + distinct.String() + "]}", "0 :invoke :write [" + distinct.String() + "]\n"} {
		if _, err := Read(t.Context(), strings.NewReader(text), memory); !errors.Is(err, ErrTooLarge) || !strings.HasSuffix(err.Error(), "line 1") {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func TestALongCollectionNeedsRoomToBeWorkedOn(t *testing.T) {
	// The text and the cells of these items would both fit in 4 MiB.
	items := strings.Repeat("1 ", 400_000)
	for _, text := range []string{
		"{:type :invoke :process 0 :f :txn :value [[:r 1 [" + items + "]]]}",
		"0 :invoke :write #{" + items + "}\n",
	} {
		for memory, want := range map[int64]error{4 << 20: ErrTooLarge, 16 << 20: nil} {
			if _, err := Read(t.Context(), strings.NewReader(text), memory); !errors.Is(err, want) {
				t.Errorf("%.20s in %d bytes: got %v, want %v", text, memory, err, want)
			}
		}
	}
}

func TestARunsHistoryIsHandedOverWhole(t *testing.T) {
	for _, text := range []string{`{"format":1,"run":"a"}` + "\n{}\n", `{ "edition": 1, "rules": {"type": 1}, "format": 1}` + "\n{}\n"} {
		for window := 1; window < 80; window++ {
			_, err := read(t.Context(), strings.NewReader(gzipped(t, text)), math.MaxInt64, window)
			run, ok := errors.AsType[*runlog.NotJepsenError](err)
			if !ok {
				t.Fatalf("%s, window %d: got %v", text, window, err)
			}
			if got, err := io.ReadAll(run.Text); err != nil || string(got) != text {
				t.Fatalf("%s, window %d: got %s, %v", text, window, got, err)
			}
		}
	}
}

func TestValuesAreEqualExactlyIfTheyMeanTheSame(t *testing.T) {
	h, err := readString(invoke)
	if err != nil {
		t.Fatal(err)
	}
	groups := [][]string{
		{"1", "+1", "1N"}, {"1.0"}, {`"1"`, `"\u0031"`}, {":a"}, {`"a"`}, {"a"}, {"nil"}, {`"nil"`}, {"-1"},
		{"536870911"}, {"536870912", "536870912N"}, {"-536870912"}, {"9223372036854775807", "+9223372036854775807"},
		{"99999999999999999999", "99999999999999999999N"}, {"[1 2]", "(1, 2)"}, {"[2 1]"}, {"#{1 2}", "#{2 1}"},
		{"{1 2 3 4}", "{3 4, 1 2}"}, {"{1 4 3 2}"}, {`"😀"`, `"\ud83d\ude00"`}, {`"\ud83d"`}, {`"\n"`, "\"\n\""},
	}
	owner := map[string]int{}
	for g, group := range groups {
		var first Value
		for i, text := range group {
			v, err := h.Parse(text)
			if i == 0 {
				first = v
			}
			if err != nil || h.Text(v) != h.Text(first) || !v.IsCollection() && v != first {
				t.Errorf("%s is read as %s, unlike %s: %v", text, h.Text(v), group[0], err)
			}
		}
		if other, taken := owner[h.Text(first)]; taken {
			t.Errorf("%s is read like %s", group[0], groups[other][0])
		}
		owner[h.Text(first)] = g
	}
}

func TestTimeNeverRunsBackwards(t *testing.T) {
	h, err := readString(spellingsOfOneHistory[0].text)
	if err != nil {
		t.Fatal(err)
	}
	for op := range h.Ops() {
		if op.Call.Time != 5 {
			t.Errorf("the call on line %d is at %v, want 5ns", op.Call.Line, op.Call.Time)
		}
	}
}

// FuzzRead holds that any input is read or refused with a line, and that where
// the window happens to cut it makes no difference.
func FuzzRead(f *testing.F) {
	for _, c := range spellingsOfOneHistory {
		f.Add(c.text, uint8(7))
	}
	for _, c := range malformed {
		f.Add(c.text[:min(len(c.text), 300)], uint8(3))
	}
	f.Add(gzipped(f, invoke), uint8(1))
	for _, text := range []string{`{"run":"a","format":1}`, invoke + "{:type :o", "0 :invoke :read nil\n0 :ok :read 1"} {
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, window uint8) {
		outcome := func(window int) string {
			h, err := read(t.Context(), strings.NewReader(text), math.MaxInt64, window)
			if bad, ok := errors.AsType[*Error](err); ok && bad.Line > 0 {
				if strings.HasPrefix(text, "\x1f\x8b") {
					// Damage to the archive and to its content can be met in either order.
					return "refused"
				}
				return bad.Error()
			} else if _, ok := errors.AsType[*runlog.NotJepsenError](err); ok {
				if strings.HasPrefix(text, "\x1f\x8b") {
					return "refused"
				}
				return "a run"
			} else if err != nil {
				t.Fatalf("an error with no line: %v", err)
			}
			return fmt.Sprint(h.Format, h.Torn, h.Unsure != nil, dump(h))
		}
		if whole, cut := outcome(4*len(text)+8), outcome(1+int(window)); whole != cut {
			t.Fatalf("read whole: %s\nread in pieces: %s", whole, cut)
		}
	})
}
