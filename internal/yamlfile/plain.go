package yamlfile

import "io"

// Text reads a file that another parser is to take, with the encodings and the size limit of Read.
func Text(r io.Reader) (string, error) { return readText(r) }
