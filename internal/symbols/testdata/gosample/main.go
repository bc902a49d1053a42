// The sample prints where its own runtime says that some functions are.
package main

import (
	"os"
	"reflect"

	"example.com/dep"
	"example.org/team/server/store"
)

var twice interface{ Twice() int } = new(store.Size)

func main() {
	store.Bump()
	new(store.Log).Save(dep.Save(twice.Twice()))
	store.BumpThrough()
	store.First(os.Args)
	store.First([]int{1})
	println(reflect.ValueOf((*store.Log).Save).Pointer() - reflect.ValueOf(dep.Save).Pointer())
}
