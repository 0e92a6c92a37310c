/* Scope owns resources: AUTO(release) calls release(&variable) when the variable's scope ends. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(release) __attribute__((cleanup(release)))

/* Moves a pointer or a descriptor out of a variable, so that its scope no longer releases it. */
#define TAKE(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* Leaves errno alone, so that a function may fail with descriptors in scope. */
static inline void fd_close(int *fd)
{
	int code = errno;

	if (*fd >= 0)
		close(fd_take(fd));
	errno = code;
}

/* For any pointer from malloc: AUTO(pointer_free) char *name = ... */
static inline void pointer_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline pthread_mutex_t *mutex_enter(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex);
	return mutex;
}

static inline void mutex_leave(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* Holds a mutex until the end of the scope. */
#define LOCKED(mutex) \
	AUTO(mutex_leave) __attribute__((unused)) pthread_mutex_t *locked_ = mutex_enter(mutex)
