package yamlfile

import (
	"errors"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

var errSecondDocument = errors.New("a file holds one YAML document, and this is a second")

// OneDocument refuses a text that another parser is to take, if it has content in
// more than one document. Parsers drop all but the first.
func OneDocument(text string) error {
	_, err := onlyDocument(lexer.Tokenize(text))
	return err
}

// onlyDocument returns the tokens of the one document that has content. It works
// on tokens because the parser drops whatever follows an empty document.
func onlyDocument(tokens token.Tokens) (token.Tokens, error) {
	var (
		content       token.Tokens
		ended         bool
		directiveLine int
	)
	for _, t := range tokens {
		switch {
		case t.Type == token.DirectiveType:
			directiveLine = t.Position.Line
		case t.Type == token.CommentType || t.Position.Line == directiveLine:
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			ended = len(content) > 0
		case ended:
			return nil, &Error{Line: t.Position.Line, Err: errSecondDocument}
		default:
			content = append(content, t)
		}
	}
	return content, nil
}
