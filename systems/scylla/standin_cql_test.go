package scylla_test

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

// This file is the stand-in's side of version 4 of the CQL native protocol.

const (
	opError     = 0x00
	opStartup   = 0x01
	opReady     = 0x02
	opOptions   = 0x05
	opSupported = 0x06
	opQuery     = 0x07
	opResult    = 0x08
	opPrepare   = 0x09
	opExecute   = 0x0a

	kindVoid     = 1
	kindRows     = 2
	kindPrepared = 4

	typeBigint   = 0x02
	typeBoolean  = 0x04
	typeUUID     = 0x0c
	typeText     = 0x0d
	typeTimeUUID = 0x0f

	levelQuorum = 0x04
	levelSerial = 0x08

	codeServer       = 0x0000
	codeUnavailable  = 0x1000
	codeWriteTimeout = 0x1100
	codeSyntax       = 0x2000
	codeInvalid      = 0x2200
)

type cqlColumn struct {
	name string
	kind int
}

// cqlRow holds encoded values, of which nil is null.
type cqlRow [][]byte

type cqlRequest struct {
	level  int
	values cqlRow
}

// cqlStatement is a statement that the server has understood.
type cqlStatement struct {
	takes, gives []cqlColumn
	run          func(cqlRequest) ([]cqlRow, error)
}

// cqlError is sent as it is. The error errHangUp closes the connection instead.
type cqlError struct {
	code    int
	message string
	detail  frame
}

func (e cqlError) Error() string { return e.message }

var errHangUp = errors.New("hang up")

func unavailable(level int) error {
	return cqlError{codeUnavailable, "too few replicas", frame{}.short(level).int(2).int(1)}
}

// frame is a body that is being written or read.
type frame []byte

func (f frame) short(n int) frame   { return binary.BigEndian.AppendUint16(f, uint16(n)) }
func (f frame) int(n int) frame     { return binary.BigEndian.AppendUint32(f, uint32(n)) }
func (f frame) text(s string) frame { return append(f.short(len(s)), s...) }

func (f frame) value(v []byte) frame {
	if v == nil {
		return f.int(-1)
	}
	return append(f.int(len(v)), v...)
}

func (f frame) columns(columns []cqlColumn) frame {
	for _, c := range columns {
		f = f.text("keyspace").text("table").text(c.name).short(c.kind)
	}
	return f
}

func (f *frame) take(n int) []byte {
	if n < 0 {
		return nil
	}
	taken := (*f)[:n]
	*f = (*f)[n:]
	return taken
}

func (f *frame) takeShort() int { return int(binary.BigEndian.Uint16(f.take(2))) }
func (f *frame) takeInt() int   { return int(int32(binary.BigEndian.Uint32(f.take(4)))) }

// cqlParser turns text into a statement.
type cqlParser func(text string) (cqlStatement, error)

func serveCQL(l net.Listener, parse cqlParser) error {
	for {
		conn, err := l.Accept()
		if err != nil {
			return err
		}
		go parse.converse(conn)
	}
}

func (parse cqlParser) converse(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	for {
		header := make(frame, 9)
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		start := header.take(5)
		body := make(frame, header.takeInt())
		if _, err := io.ReadFull(conn, body); err != nil {
			return
		}
		op, answer, err := parse.answer(start[4], body)
		if errors.Is(err, errHangUp) {
			return
		}
		if err != nil {
			refusal := cqlError{code: codeServer, message: err.Error()}
			errors.As(err, &refusal)
			op, answer = opError, append(frame{}.int(refusal.code).text(refusal.message), refusal.detail...)
		}
		if _, err := conn.Write(append(frame{0x84, 0, start[2], start[3], op}.int(len(answer)), answer...)); err != nil {
			return
		}
	}
}

func (parse cqlParser) answer(op byte, body frame) (byte, frame, error) {
	var text string
	switch op {
	case opOptions:
		return opSupported, frame{}.short(0), nil
	case opStartup:
		return opReady, nil, nil
	case opQuery, opPrepare:
		text = string(body.take(body.takeInt()))
	case opExecute:
		// A prepared statement's ID is its text.
		text = string(body.take(body.takeShort()))
	default:
		return 0, nil, errors.New("the stand-in does not know this operation")
	}
	s, err := parse(text)
	if err != nil {
		return 0, nil, err
	}
	if op == opPrepare {
		prepared := frame{}.int(kindPrepared).text(text).int(0).int(len(s.takes)).int(0).columns(s.takes)
		return opResult, prepared.int(0).int(len(s.gives)).columns(s.gives), nil
	}
	request := cqlRequest{level: body.takeShort()}
	if hasValues := body.take(1)[0]&1 != 0; hasValues {
		for range body.takeShort() {
			request.values = append(request.values, body.take(body.takeInt()))
		}
	}
	rows, err := s.run(request)
	if s.gives == nil {
		return opResult, frame{}.int(kindVoid), err
	}
	result := frame{}.int(kindRows).int(0).int(len(s.gives)).columns(s.gives).int(len(rows))
	for _, row := range rows {
		for _, v := range row {
			result = result.value(v)
		}
	}
	return opResult, result, err
}

// localStatement is the one query that the driver sends by itself.
const localStatement = "SELECT * FROM system.local WHERE key='local'"

func localRow() cqlStatement {
	return cqlStatement{
		gives: []cqlColumn{{"release_version", typeText}},
		run:   func(cqlRequest) ([]cqlRow, error) { return []cqlRow{{[]byte("3.0.8")}}, nil },
	}
}
