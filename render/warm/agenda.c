/* The agenda, in a nameless SQLite database that spills to a temporary file. */
#include "render/warm/agenda.h"

#include <sqlite3.h>
#include <stdio.h>

#include "core/base/cleanup.h"
#include "core/base/timing.h"

enum query {
	QUERY_HAS,
	QUERY_ADD,
	QUERY_NEXT,
	QUERY_NEXT_DUE,
	QUERY_SETTLE,
	QUERY_COUNT,
};

/* Nothing outlives the run, so it is all one transaction that is never committed. */
static const char schema[] =
	"PRAGMA journal_mode = OFF; PRAGMA cache_size = -4096; PRAGMA temp_store = FILE; BEGIN;"
	"CREATE TABLE tasks (place INTEGER PRIMARY KEY, standing INT, tries INT, key TEXT UNIQUE)";

static const char *const queries[QUERY_COUNT] = {
	[QUERY_HAS] = "SELECT 1 FROM tasks WHERE key = ?",
	[QUERY_ADD] = "INSERT OR IGNORE INTO tasks VALUES (NULL, ?, 0, ?)",
	[QUERY_NEXT] = "SELECT * FROM tasks WHERE place > ? ORDER BY place",
	[QUERY_NEXT_DUE] = "SELECT * FROM tasks WHERE place > ? AND standing = ? ORDER BY place",
	[QUERY_SETTLE] = "UPDATE tasks SET standing = ?, tries = ? WHERE place = ?",
};

struct agenda {
	pthread_mutex_t mutex;
	pthread_cond_t work;
	pthread_cond_t idle;
	sqlite3 *database;
	sqlite3_stmt *statements[QUERY_COUNT];
	int fault; /* SQLite's first error */
	bool closed;
	int64_t passed; /* nothing is due up to this place */
	uint64_t counts[STANDING_COUNT];
};

struct agenda *agenda_new(void)
{
	struct agenda *agenda = NEW(struct agenda);

	pthread_mutex_init(&agenda->mutex, NULL);
	pthread_cond_init(&agenda->work, NULL);
	pthread_cond_init(&agenda->idle, NULL);

	agenda->fault = sqlite3_open("", &agenda->database);
	if (!agenda->fault)
		agenda->fault = sqlite3_exec(agenda->database, schema, NULL, NULL, NULL);
	for (size_t i = 0; i < QUERY_COUNT && !agenda->fault; i++)
		agenda->fault = sqlite3_prepare_v2(agenda->database, queries[i], -1,
		                                   &agenda->statements[i], NULL);
	return agenda;
}

void agenda_free(struct agenda **agenda)
{
	if (!*agenda)
		return;
	for (size_t i = 0; i < QUERY_COUNT; i++)
		sqlite3_finalize((*agenda)->statements[i]);
	sqlite3_close((*agenda)->database);
	free(TAKE(*agenda));
}

/* Runs a bound statement, and says whether it gave a row, which is read into any `task`. */
static bool agenda_run(struct agenda *agenda, sqlite3_stmt *statement, struct task *task)
{
	if (agenda->fault)
		return false;

	int result = sqlite3_step(statement);

	if (result == SQLITE_ROW && task) {
		task->place = sqlite3_column_int64(statement, 0);
		task->standing = (enum standing)sqlite3_column_int(statement, 1);
		task->tries = (unsigned)sqlite3_column_int(statement, 2);
		snprintf(task->key, sizeof(task->key), "%s", sqlite3_column_text(statement, 3));
	}
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		agenda->fault = result;
	sqlite3_reset(statement);
	return result == SQLITE_ROW;
}

bool agenda_has(struct agenda *agenda, const char *key)
{
	LOCKED(&agenda->mutex);
	sqlite3_stmt *statement = agenda->statements[QUERY_HAS];

	sqlite3_bind_text(statement, 1, key, -1, SQLITE_STATIC);
	return agenda_run(agenda, statement, NULL);
}

bool agenda_add(struct agenda *agenda, const char *key, enum standing standing)
{
	LOCKED(&agenda->mutex);
	sqlite3_stmt *statement = agenda->statements[QUERY_ADD];

	sqlite3_bind_int(statement, 1, (int)standing);
	sqlite3_bind_text(statement, 2, key, -1, SQLITE_STATIC);
	agenda_run(agenda, statement, NULL);
	if (agenda->fault || sqlite3_changes(agenda->database) == 0)
		return false;

	agenda->counts[standing]++;
	if (standing == STANDING_DUE)
		pthread_cond_signal(&agenda->work);
	return true;
}

static bool agenda_idle(const struct agenda *agenda)
{
	return agenda->counts[STANDING_DUE] + agenda->counts[STANDING_TAKEN] == 0;
}

static void task_update(struct agenda *agenda, struct task *task, enum standing standing)
{
	sqlite3_stmt *statement = agenda->statements[QUERY_SETTLE];

	sqlite3_bind_int(statement, 1, (int)standing);
	sqlite3_bind_int(statement, 2, (int)task->tries);
	sqlite3_bind_int64(statement, 3, task->place);
	agenda_run(agenda, statement, NULL);

	agenda->counts[task->standing]--;
	agenda->counts[standing]++;
	task->standing = standing;
}

bool agenda_take(struct agenda *agenda, struct task *task)
{
	LOCKED(&agenda->mutex);
	sqlite3_stmt *statement = agenda->statements[QUERY_NEXT_DUE];

	while (!agenda->closed && agenda->counts[STANDING_DUE] == 0)
		pthread_cond_wait(&agenda->work, &agenda->mutex);

	sqlite3_bind_int64(statement, 1, agenda->passed);
	sqlite3_bind_int(statement, 2, STANDING_DUE);
	if (agenda->closed || !agenda_run(agenda, statement, task))
		return false;
	agenda->passed = task->place;
	task_update(agenda, task, STANDING_TAKEN);
	return true;
}

bool agenda_next(struct agenda *agenda, struct task *task)
{
	LOCKED(&agenda->mutex);
	sqlite3_stmt *statement = agenda->statements[QUERY_NEXT];

	sqlite3_bind_int64(statement, 1, task->place);
	return agenda_run(agenda, statement, task);
}

void agenda_settle(struct agenda *agenda, struct task *task, enum standing standing)
{
	LOCKED(&agenda->mutex);

	task_update(agenda, task, standing);
	if (standing == STANDING_DUE) {
		agenda->passed = MIN(agenda->passed, task->place - 1);
		pthread_cond_signal(&agenda->work);
	}
	if (agenda_idle(agenda))
		pthread_cond_broadcast(&agenda->idle);
}

bool agenda_await_idle(struct agenda *agenda, int64_t patience_ns)
{
	int64_t deadline_ns = time_add(time_steady(), patience_ns);
	LOCKED(&agenda->mutex);

	while (!agenda->closed && !agenda_idle(agenda) &&
	       time_wait(&agenda->idle, &agenda->mutex, deadline_ns))
		continue;
	return !agenda->closed && agenda_idle(agenda);
}

void agenda_close(struct agenda *agenda)
{
	LOCKED(&agenda->mutex);

	agenda->closed = true;
	pthread_cond_broadcast(&agenda->work);
	pthread_cond_broadcast(&agenda->idle);
}

bool agenda_count(struct agenda *agenda, uint64_t counts[static STANDING_COUNT],
                  struct error *error)
{
	LOCKED(&agenda->mutex);

	memcpy(counts, agenda->counts, sizeof(agenda->counts));
	if (agenda->fault)
		return error_set(error, 0,
		                 "cannot keep the list of pages: %s; set TMPDIR to a directory "
		                 "with room",
		                 sqlite3_errstr(agenda->fault));
	return true;
}
