/*
 * Keeps a running server's hold on its tree: the locks, the control socket and the theme's watch.
 * It also honours cutoffs from other programs, and follows the tree when a deploy replaces it.
 */
#pragma once

#include "serve/loop.h"

struct keeper;

/* Takes the locks, reconciles the theme, repairs what needs it, and reads the purges. */
bool keeper_open(struct services *services, struct keeper **keeper, struct error *error);

/* Starts the control socket and the watch, once the services are all there. */
void keeper_start(struct keeper *keeper);

/* Catches up at once with reloaded settings. */
void keeper_wake(struct keeper *keeper);

/* Call it after renderer_stop. Does nothing for NULL. */
void keeper_close(struct keeper **keeper);
