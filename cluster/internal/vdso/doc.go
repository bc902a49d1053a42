// Package vdso shifts the wall clock of a single process.
//
// Programs read the time through the vDSO, a small library that the kernel maps
// into each of them, static ones included. Writing to it through /proc/PID/mem
// gives that process a private copy. The copy gets a shim in its unused tail,
// and a jump to the shim at the start of each function that tells the time.
//
// Time namespaces cannot do this, since they leave the wall clock alone, and
// LD_PRELOAD does not reach a Go program.
package vdso
