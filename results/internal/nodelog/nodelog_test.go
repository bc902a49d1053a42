package nodelog

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func read(t *testing.T, path string) (lines []string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		err = Scan(strings.NewReader(string(content)), func(l Line) { lines = append(lines, fmt.Sprintf("%v %s", l.At, l.Text)) })
	}
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestLinesReachTheFileBeforeClose(t *testing.T) {
	dir := t.TempDir()
	w := NewWriter(dir, 1<<20)
	w.Write("../etcd", 1500*time.Millisecond, []byte("one\n  two\r\n"))
	want := []string{"1.5s one", "1.5s   two"}
	for deadline := time.Now().Add(time.Minute); !slices.Equal(read(t, dir+"/_._etcd.log"), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the file holds %q", read(t, dir+"/_._etcd.log"))
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestAFloodKeepsItsStartAndItsEnd(t *testing.T) {
	const limit, flood = 64 << 10, 20_000
	dir := t.TempDir()
	w := NewWriter(dir, limit)
	for i := range flood {
		w.Write("etcd", time.Duration(i)*time.Second, []byte("flood"))
	}
	w.Write("etcd", flood*time.Second, []byte("panic: boom"))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	w.Write("etcd", 0, []byte("too late"))

	lines := read(t, dir+"/etcd.log")
	if lines[0] != "0s flood" || !strings.HasSuffix(lines[len(lines)-1], "panic: boom") {
		t.Errorf("the log runs from %q to %q", lines[0], lines[len(lines)-1])
	}
	const notes = 2
	if note := fmt.Sprintf("sunder: dropped %d lines", flood+1-(len(lines)-notes)); !strings.Contains(strings.Join(lines, "\n"), note) {
		t.Errorf("the log does not say %q", note)
	}
	if info, _ := os.Stat(dir + "/etcd.log"); info.Size() > limit*21/20 {
		t.Errorf("the log has %d bytes", info.Size())
	}
}

func TestCloseReturnsAFailureToWrite(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	w := NewWriter(filepath.Join(file, "n1"), 1<<20)
	w.Write("etcd", 0, []byte("lost"))
	if err := w.Close(); err == nil {
		t.Error("no error")
	}
}

func TestScanTakesAnyText(t *testing.T) {
	var got []string
	err := Scan(strings.NewReader("2.0 "+strings.Repeat("x", 200<<10)+"\nNaN unstamped\n3.0 torn"), func(l Line) {
		got = append(got, fmt.Sprintf("%d %v %.5s", l.Number, l.At, l.Text))
	})
	if want := []string{"1 2s xxxxx", "2 2s NaN u", "3 3s torn"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
