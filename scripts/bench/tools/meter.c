/*
 * meter [PID...] -- COMMAND...
 *
 * Runs a command and prints what it took, and the CPU time that the given processes used meanwhile.
 * A process's CPU clock counts nanoseconds, user and system, and includes threads that have ended.
 */
#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/timing.h"
#include "scripts/bench/tools/common/tool.h"

static int64_t cpu_used_ns(char **pids, int count)
{
	int64_t sum_ns = 0;

	for (int i = 0; i < count; i++) {
		clockid_t clock;
		struct timespec used;

		if (clock_getcpuclockid((pid_t)tool_number(pids[i]), &clock) != 0 ||
		    clock_gettime(clock, &used) < 0)
			errx(1, "process %s has ended", pids[i]);
		sum_ns += time_from_spec(used);
	}
	return sum_ns;
}

static struct rusage run(char **command)
{
	struct rusage usage;
	pid_t child;
	int status;

	errno = posix_spawnp(&child, command[0], NULL, NULL, command, environ);
	if (errno != 0 || wait4(child, &status, 0, &usage) < 0)
		err(1, "cannot run %s", command[0]);
	if (status != 0)
		errx(1, "%s failed", command[0]);
	return usage;
}

int main(int argc, char **argv)
{
	char **pids = argv + 1;
	int count = 0;

	while (pids[count] && strcmp(pids[count], "--") != 0)
		count++;
	if (count + 2 >= argc)
		errx(2, "usage: meter [PID...] -- COMMAND...");

	int64_t cpu_before_ns = cpu_used_ns(pids, count);
	int64_t began_ns = time_steady();
	struct rusage usage = run(pids + count + 1);

	printf("elapsed_ms %.3f\n", (double)(time_steady() - began_ns) / MILLISECOND);
	printf("peak_mb %.1f\n", (double)usage.ru_maxrss * 1024 / 1e6);
	printf("server_cpu_ns %" PRId64 "\n", cpu_used_ns(pids, count) - cpu_before_ns);
	return 0;
}
