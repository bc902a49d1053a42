// This stands in for a server in C. It takes a port, and speaks the protocol of subject.go,
// with these further verbs:
//
//	fork N      works in a copy of the process
//	vfork N     works once, after N microseconds, in a child that shares the memory
//	restart N   executes this program again after N microseconds
//	gauntlet N  is described below
#define _GNU_SOURCE
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define BODY __attribute__((noipa))

BODY long subjectWork(long i) { return i % 3 ? 2 * i : -i; }
BODY long subjectRare(long i) { return i + 1; }
BODY void subjectStart(void) {}

// Each name that begins with "at" marks one kind of instruction. gauntlet runs
// each once, and returns 1 if all did what they should.
#define AT(name) ".globl " #name "\n.type " #name ",@function\n.size " #name ",1\n" #name ":\n"
long gauntlet(void);
extern char atFault[];
long seven = 7;
__asm__(".text\n"
	"leaf: inc %r8\n"
	AT(atReturn) "ret\n"
	"other: inc %r8\n ret\n"
	".globl gauntlet\ngauntlet: xor %r8d, %r8d\n"
	AT(atEndBranch) ".byte 0xf3, 0x0f, 0x1e, 0xfa\n"
	AT(atCall) "call leaf\n"
	AT(atIndirectCall) "call *pointer(%rip)\n"
	AT(atCompare) "cmpq $7, seven(%rip)\n"
	AT(atShortNotTaken) "jne wrong\n"
	AT(atShortTaken) "je 1f\n jmp wrong\n1:\n"
	AT(atNearNotTaken) ".byte 0x0f, 0x85\n.long wrong - . - 4\n"
	AT(atNearTaken) ".byte 0x0f, 0x84\n.long 1f - . - 4\n jmp wrong\n1:\n"
	AT(atVector) "vmovq seven(%rip), %xmm0\n vmovq %xmm0, %rax\n add %rax, %r8\n"
	"lea -8(%rsp), %rdi\n mov $8, %ecx\n"
	AT(atRepeat) "rep stosb\n add %rcx, %r8\n"
	AT(atFault) "mov (%rcx), %eax\n"
	"cmp $9, %r8\n jne wrong\n mov $1, %eax\n ret\n"
	"wrong: xor %eax, %eax\n ret\n"
	".data\npointer: .quad other\n.text\n");

// skipFault accepts only a fault at the instruction's true address.
static void skipFault(int sig, siginfo_t *info, void *context) {
	greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	if (*pc != (greg_t)atFault) abort();
	*pc += 2;
}

static int work(long n) {
	for (long i = 0; i < n; i++)
		if (subjectWork(i) != (i % 3 ? 2 * i : -i)) return 0;
	return time(NULL) > 0;
}

static void *workOnThread(void *n) { return (void *)(long)work((long)n); }

static int succeeds(pid_t child) {
	int status;
	return waitpid(child, &status, 0) == child && status == 0;
}

static char **arguments;

static int obey(const char *verb, long n) {
	if (!strcmp(verb, "work")) return work(n);
	if (!strcmp(verb, "rare")) return subjectRare(n) == n + 1;
	if (!strcmp(verb, "gauntlet")) return gauntlet();
	if (!strcmp(verb, "restart")) return usleep(n), execv("/proc/self/exe", arguments);
	if (!strcmp(verb, "thread")) {
		pthread_t thread;
		void *ok;
		return !pthread_create(&thread, NULL, workOnThread, (void *)n) && !pthread_join(thread, &ok) && ok;
	}
	if (!strcmp(verb, "fork")) {
		pid_t child = fork();
		if (child == 0) _exit(!work(n));
		return succeeds(child);
	}
	if (!strcmp(verb, "vfork")) {
		pid_t child = vfork();
		if (child == 0) _exit(write(1, "vforked\n", 8) != 8 || (usleep(n), !work(1)));
		return succeeds(child);
	}
	if (!strcmp(verb, "exec")) {
		char count[32];
		snprintf(count, sizeof count, "%ld", n);
		pid_t child = vfork();
		if (child == 0) _exit(execl("/proc/self/exe", "subject", "once", count, NULL));
		return succeeds(child);
	}
	return 0;
}

static void *converse(void *socket) {
	FILE *in = fdopen((long)socket, "r");
	char verb[16];
	long n;
	while (fscanf(in, "%15s %ld", verb, &n) == 2) send((long)socket, obey(verb, n) ? "y" : "n", 1, MSG_NOSIGNAL);
	fclose(in);
	return NULL;
}

int main(int argc, char **argv) {
	if (argc == 3) return !work(atol(argv[2]));
	arguments = argv;
	subjectStart();
	sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = skipFault, .sa_flags = SA_SIGINFO}, NULL);
	struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(argv[1]))};
	int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
	if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 64)) return 1;
	puts("ready");
	fflush(stdout);
	for (;;) {
		pthread_t thread;
		long connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
		if (connection < 0 || pthread_create(&thread, NULL, converse, (void *)connection)) return 1;
		pthread_detach(thread);
	}
}
