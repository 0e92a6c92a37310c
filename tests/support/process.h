/* Other programs, run by a test. One that crashes or has a sanitizer report fails the test. */
#pragma once

#include <signal.h>

#include "core/base/json.h"
#include "tests/support/suite.h"

struct launch {
	const char *const *arguments;   /* WORDS("--flag", "value") */
	const char *const *environment; /* WORDS("NAME=value"), added to the test's own */
	const char *directory;          /* by default the scratch directory */
	const char *input;              /* its stdin; by default empty */
	bool faulty;                    /* subject to faults.h */
	int64_t clock_offset_ns;        /* added to its wall clock */
	void (*prepare)(void);          /* runs in the child, just before the exec */
};

struct process {
	pid_t pid;

	/* These are set once it has finished. */
	int status; /* the exit status, or 128 plus the signal that the test sent */
	const char *out;
	const char *err;
	json_t *json; /* stdout, parsed; NULL if that is not JSON */

	/* The rest is the harness's own. */
	const char *command;
	const char *out_path;
	const char *err_path;
	bool ended;
	bool must_stop_cleanly;
	int sent_signal;
	struct process *next;
};

/* Starts a program, found on PATH: process_start("redis-server", .arguments = WORDS("-")). */
#define process_start(program, ...) HERE(process_launch(program, (struct launch){__VA_ARGS__}))
struct process *process_launch(const char *program, struct launch launch);

/* Waits for its end, and returns it. */
struct process *process_finish(struct process *process);
bool process_running(struct process *process);
void process_signal(struct process *process, int signal_number);

/* All that it has written so far. */
const char *process_out(const struct process *process);
const char *process_err(const struct process *process);

/* Waits until what it has written holds `part`. */
void process_await_out(struct process *process, const char *part);
void process_await_err(struct process *process, const char *part);

/* Runs a formatted line of sh, which must succeed. $VPCACHE is the binary under test. */
#define shell(...) HERE(shell_run(formatted(__VA_ARGS__)))
struct process *shell_run(const char *line);

#define expect_exit(process, status) HERE(check_exit(process, status))
struct process *check_exit(struct process *process, int status);

/* For the runner: sets the environment that children inherit; ends those that are left. */
void processes_prepare(void);
void processes_end(void);
