package symbols

import (
	"debug/elf"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

var (
	// A compiler moves pieces of a function out of it. Nothing calls such a piece but the function itself.
	pieceSuffix = regexp.MustCompile(`\.(cold|part)(\.|$)`)
	// It also makes specialised copies, which are called in the function's place.
	cloneSuffix = regexp.MustCompile(`\.(isra|constprop|lto_priv|llvm|localalias)(\..*)?$`)
)

func (p *Program) addELFFunctions(file *elf.File) {
	// Either table may be missing: a stripped program has only what it exports.
	static, _ := file.Symbols()
	dynamic, _ := file.DynamicSymbols()
	for _, s := range slices.Concat(static, dynamic) {
		if elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Section == elf.SHN_UNDEF || !p.image.isCode(s.Value) || pieceSuffix.MatchString(s.Name) {
			continue
		}
		f := p.function(readable(s.Name), ownNativeCode)
		b := body{s.Value, s.Value, s.Value + s.Size}
		if !slices.Contains(f.bodies, b) {
			f.bodies = append(f.bodies, b)
		}
	}
}

// readable gives all overloads and instances of a C++ or Rust function one name.
func readable(symbol string) (name string) {
	const longest = 12 // as a power of two: a short symbol can stand for an enormous name
	name = cloneSuffix.ReplaceAllString(symbol, "")
	defer func() { _ = recover() }() // the demangler panics on some malformed symbols, which then keep their names
	return emptyArguments.Replace(demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams, demangle.MaxLength(longest)))
}

// emptyArguments are what the demangler leaves of Rust's type arguments.
var emptyArguments = strings.NewReplacer("::<>", "", "<>", "")
