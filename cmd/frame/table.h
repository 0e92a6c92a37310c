/* The commands, and the flags that all of them take. */
#pragma once

#include "cmd/command.h"

/* In the order of the help and the manual. NULL ends it. */
extern const struct command *const command_table[];

/* Ended by a zeroed row. */
extern const struct flag common_flags[];

#define COMMANDS_EACH(each) \
	for (const struct command *const *row_ = command_table, *each = *row_; each; each = *++row_)

#define FLAGS_EACH(each, flags) for (const struct flag *each = flags; each && each->name; each++)

/* NULL if there is none. `flags` may be NULL. */
const struct command *command_named(const char *name);
const struct flag *flag_named(const struct flag *flags, const char *name);

/* The letter of a common flag's short form, or 0. */
char flag_letter(const struct flag *flag);
