/* Running a program from Python. */
#pragma once
#include "runtime/api_params.h"

typedef enum {
    NOT_ENDED,
    ENDED_BY_FAULT,
    ENDED_BY_STOP,   /* Another thread set the caller's flag. */
    ENDED_BY_SIGNAL, /* A signal's handler raised an exception, as Ctrl-C's does. */
} early_end;

typedef struct {
    early_end cause;
    fault found; /* After ENDED_BY_FAULT. */
} failure;

/* Runs the steps in order; `bases` has each slot's address. `stop` is NULL, or a flag that ends the run
 * before its next step. False if the run ended early. */
bool lw_run(const program *steps, void *const *bases, const uint8_t *stop);

/* Why this thread's last call of `lw_run` or `lw_turn` gave false. */
failure lw_last_failure(void);

/* Names the function that a long call on the main thread calls between steps, every few milliseconds. It runs
 * the handlers of the signals that have come, and gives false if one of them raised. */
void lw_set_signal_check(bool (*check)(void));
