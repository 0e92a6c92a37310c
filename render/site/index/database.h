/*
 * One SQLite connection, for one thread at a time. The first failure sticks: later statements do
 * nothing and find nothing, so a caller runs several and asks once how it went.
 */
#pragma once

#include <sqlite3.h>

#include "core/base/cleanup.h"
#include "core/base/error.h"
#include "core/base/text.h"

struct database;

struct value {
	const char *string; /* NULL for a number */
	int64_t number;
};

#define STRING(value)             \
	{                         \
		.string = (value) \
	}
#define NUMBER(value)                      \
	{                                  \
		.number = (int64_t)(value) \
	}
#define VALUES(...)            \
	(const struct value[]) \
	{                      \
		__VA_ARGS__    \
	}

/* A failure to open sticks like any other. */
struct database *database_open(const char *name, bool create);

/* Rolls back what was not committed. Does nothing for NULL. */
void database_close(struct database **database);

/* Whether all went well so far. The code is EUCLEAN if the file is damaged. */
bool database_check(const struct database *database, struct error *error);

/* Runs statements that take no values. */
void database_script(struct database *database, const char *sql);

/*
 * In these three, `sql` is a literal, which is compiled once; `values` has one for each of its
 * parameters, or is NULL. Strings are copied.
 */
void database_run(struct database *database, const char *sql, const struct value *values);

/* The first column of the first row, or 0. */
int64_t database_number(struct database *database, const char *sql, const struct value *values);

struct rows {
	struct database *database;
	sqlite3_stmt *statement;
};

/* Close the rows before the same `sql` is used again. */
struct rows database_query(struct database *database, const char *sql, const struct value *values);
bool rows_next(struct rows *rows);
void rows_close(struct rows *rows);

int64_t rows_number(const struct rows *rows, int column);

/* Never NULL; it lasts until the next row. */
const char *rows_string(const struct rows *rows, int column);
