package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEmpty is the cause of the error for a file with nothing but comments.
var ErrEmpty = errors.New("the file is empty")

// readText returns UTF-8 with plain line ends, whichever editor saved the file.
func readText(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", errors.New("the file is larger than 1 MiB")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("the file is not UTF-8 text: save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func parseYAML(text string) (ast.Node, error) {
	tokens, err := onlyDocument(lexer.Tokenize(text))
	if err != nil {
		return nil, err
	}
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		var syntax yaml.Error
		if errors.As(err, &syntax) && syntax.GetToken() != nil {
			message := "not valid YAML: " + syntax.GetMessage()
			if strings.Contains(message, "'\t'") {
				message = "not valid YAML: the line is indented with a tab: use spaces"
			}
			// Text pasted from a web page has them, and no editor shows them.
			if strings.Contains(text, "\u00a0") {
				message += " (the file has a no-break space: replace it with a plain one)"
			}
			return nil, &Error{Line: syntax.GetToken().Position.Line, Err: errors.New(message)}
		}
		return nil, err
	}
	if len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return nil, ErrEmpty
	}
	if len(file.Docs) > 1 {
		return nil, at(file.Docs[1].Body, errSecondDocument)
	}
	return file.Docs[0].Body, nil
}

func leadingComment(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		rest, ok := strings.CutPrefix(line, "#")
		if !ok {
			break
		}
		lines = append(lines, strings.TrimSpace(rest))
	}
	return strings.Join(lines, "\n")
}
