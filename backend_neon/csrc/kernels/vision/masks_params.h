#pragma once
#include "kernels/vision/stage_params.h"

typedef enum { RELATION_LESS, RELATION_LESS_OR_EQUAL, RELATION_EQUAL, RELATION_NOT_EQUAL } relation;

typedef struct {
    relation relation;
    item_type type;
} compare_params;

typedef enum { LOGIC_AND, LOGIC_OR, LOGIC_XOR } logic;

typedef struct {
    logic logic;
    bool on_bools; /* Any byte but 0 is then true. Otherwise it works bit by bit. */
} logic_params;
