// Package tracer is the agent's one user of ptrace and its one wait loop. It
// serves breakpoints, coverage and the writes of a clock fault.
//
// A server is attached only while it has a breakpoint or a coverage, and for the
// moment of a write to its clock. Coverage is a trap in each of the server's own
// functions, which is taken out at its first hit.
//
// A server must come to no harm from being traced, since its crash would be a
// false alarm. These rules see to that:
//
//   - One thread makes every ptrace request and every write, as the kernel demands.
//   - A trap instruction goes into a process only once all its threads are
//     attached, and their new threads and forks are attached by the kernel. A
//     thread that met a trap alone would die of it.
//   - A trap stays in place while a thread passes it, so no hit is missed. The
//     instruction that it covers is run at the program's entry point, whose own
//     code is never needed again.
//   - No thread is kept stopped for longer than a millisecond. A held one is
//     sent back to its trap again and again, so it takes signals. That lets a
//     pause stop it, and Go's collector preempt it.
//   - To let go, the tracer takes the traps out, interrupts each thread, and
//     detaches it at its next stop. It does not wait for that, since a thread can
//     hang in a system call.
//
// For example, a breakpoint at the third call of f attaches to the server's
// processes and puts a trap into f. Two hits are counted and stepped past. At the
// third the tracer notes which goroutine came, and from then on sends that one
// back and steps all others past. When the hold is over it kills the server, or
// takes the trap out and lets go.
package tracer
