package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"

	"pgregory.net/rapid"
)

func TestCompatible(t *testing.T) {
	for _, test := range []struct {
		hello Hello
		agent string
		want  bool
	}{
		{Hello{Number: Number, Version: "v1.0.0"}, "v1.0.0", true},
		{Hello{Number: Number, Version: "v1.0.0"}, Unversioned, true},
		{Hello{Number: Number, Version: Unversioned}, "v1.0.0", true},
		{Hello{Number: Number, Version: "v1.0.0"}, "v1.1.0", false},
		{Hello{Number: Number + 1, Version: Unversioned}, Unversioned, false},
	} {
		if err := test.hello.Compatible(test.agent); (err == nil) != test.want {
			t.Errorf("protocol %d of %s with an agent of %s: %v", test.hello.Number, test.hello.Version, test.agent, err)
		}
	}
}

// receiveBody returns what arrives when send talks and then hangs up.
func receiveBody(send func(*Conn)) ([]byte, error) {
	near, far := net.Pipe()
	go func() {
		conn := NewConn(far)
		defer conn.Abort()
		send(conn)
	}()
	conn := NewConn(near)
	defer conn.Abort()
	return io.ReadAll(Body(conn))
}

func TestABodyArrivesUnchanged(t *testing.T) {
	run := rapid.Custom(func(t *rapid.T) []byte {
		return bytes.Repeat([]byte{rapid.ByteMax(2).Draw(t, "value")}, rapid.IntRange(0, 3*chunkSize).Draw(t, "length"))
	})
	rapid.Check(t, func(t *rapid.T) {
		runs := rapid.SliceOfN(run, 0, 6).Draw(t, "runs")
		got, err := receiveBody(func(conn *Conn) {
			_ = SendBody(conn, func(w io.Writer) (err error) {
				for _, run := range runs {
					_, err = w.Write(run)
				}
				return err
			})
		})
		if want := bytes.Join(runs, nil); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("sent %d bytes and got %d different ones: %v", len(want), len(got), err)
		}
	})
}

func TestABodyThatIsCutOffIsNotComplete(t *testing.T) {
	_, err := receiveBody(func(conn *Conn) { _ = Send(conn, chunk{Data: []byte("part")}) })
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got error %v, want %v", err, io.ErrUnexpectedEOF)
	}
}
