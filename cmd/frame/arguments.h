/* The command line, taken apart. */
#pragma once

#include "cmd/command.h"

struct arguments {
	const struct command *command; /* NULL if none was named */
	bool help;
	bool version;
	struct call call; /* with no settings yet; `input.file` is only what --config gave */
};

/*
 * `words` follows the program's name and ends with NULL. The arguments start zeroed, and are freed
 * either way. After a failure `call.json` still tells whether --json was given.
 */
bool arguments_parse(char *const *words, struct arguments *arguments, struct error *error);
void arguments_free(struct arguments *arguments);
