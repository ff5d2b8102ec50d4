/* The parameters of a blur kernel, shared by CUDA C and Rust (kernel_params.rs). */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Tile {
    int32_t x, y;
} Tile;

typedef struct BlurParams {
    const float *source;
    float *destination;
    size_t pitch;
    Tile origin;
    uint8_t radius;
    float weights[9];
} BlurParams;

__global__ void blur(BlurParams params);
