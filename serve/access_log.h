/* The access log. Loops add lines to buffers of their own, and one thread writes them out. */
#pragma once

#include "core/cache.h"

struct access_log;

struct access_log *access_log_start(struct counters *counters);

/* Writes what is left. Does nothing for NULL. */
void access_log_stop(struct access_log **log);

/* Opens a file for a log: "-" is stdout, and NULL is none, which gives -1. */
bool access_log_open(const char *path, int *fd, struct error *error);

/* Takes that descriptor, and writes to it from now on. */
void access_log_use(struct access_log *log, int fd);

/* Never waits for the file: if that is too far behind, the line is dropped and counted. */
void access_log_add(struct access_log *log, size_t loop, struct text line);
