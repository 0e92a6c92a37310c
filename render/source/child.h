/* Runs one shell command in a process group of its own, and collects what it writes. */
#pragma once

#include "render/source/source.h"

#define CHILD_HEADERS_MAX_BYTES (512 * KIB)

struct child_job {
	const char *command;
	const char *directory;
	const struct list *environment; /* NAME=VALUE; the command sees nothing else */
	size_t max_body_bytes;
};

/* Zeroed is empty. */
struct child_output {
	struct buffer body;       /* descriptor 1 */
	struct buffer complaints; /* the last of descriptor 2 */
	struct buffer headers;    /* descriptor 3 */
};

/*
 * True once the command has exited with 0 and its stdout is closed. Otherwise its whole group is
 * killed. The sink gives the deadline and the cancellation, and is not called. Any thread.
 */
bool child_run(const struct child_job *job, const struct sink *sink, struct child_output *output,
               struct error *error);
void child_output_free(struct child_output *output);
